"""Copes with transaction markers that the broker loses.

A broker can drop the commit or abort marker for a partition that has no leader, as when its only
replica restarts. The records then stay undecided, and hold up every reader, until the same
producer's next marker decides them together with its own transaction.
"""

import time

from confluent_kafka import KafkaException

from coreset_service.kafka.checkpoint.writer import StateWriter
from coreset_service.kafka.errors import Unavailable
from coreset_service.kafka.partition import Partition
from coreset_service.kafka.topics import Topic, Topics

MARKER_SECONDS = 5.0


class Markers:
    def __init__(self, topics: Topics, state: Topic, writer: StateWriter) -> None:
        self._topics, self._state, self._writer = topics, state, writer
        self._open: set[tuple[int, int]] = set()  # partition, and where its open transaction starts
        self._next_look = 0.0

    def require_decided(self, partitions: list[Partition]) -> None:
        """Build on a checkpoint only once a later abort can no longer take it along."""
        deadline = time.monotonic() + MARKER_SECONDS
        while True:
            stable = self._topics.stable_ends(self._state)
            if all(
                partition.stored.position < stable[partition.number] for partition in partitions
            ):
                return
            if time.monotonic() > deadline:
                raise Unavailable(f"a commit to topic {self._state.name} did not take effect")
            time.sleep(0.05)

    def abort_hanging(self, owned: list[Partition]) -> None:
        """Send an abort marker where a transaction stays open. It touches no other producer's."""
        if time.monotonic() < self._next_look:
            return
        try:
            written = self._topics.written_ends(self._state, range(self._state.partitions))
            stable = self._topics.stable_ends(self._state)
        except KafkaException:
            written = stable = {}  # the loader reports an unreachable broker
        self._next_look = time.monotonic() + MARKER_SECONDS
        earlier, self._open = (
            self._open,
            {(n, end) for n, end in stable.items() if end < written[n]},
        )
        if hanging := [number for number, _ in earlier & self._open]:
            self.require_decided(owned)
            self._writer.send_abort_markers(hanging)
