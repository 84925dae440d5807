"""From a topic to per-partition summaries, exactly once."""

from coreset_service.kafka.status import PartitionStatus, RecentRejection, StreamStatus

__all__ = ["PartitionStatus", "RecentRejection", "StreamStatus"]
