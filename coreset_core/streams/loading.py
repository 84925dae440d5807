"""Open saved bytes without knowing which kind of summary they hold."""

from coreset_core.problems.metrics import DistanceFunction
from coreset_core.storage.container import kind_of
from coreset_core.streams.store import CoresetStore
from coreset_core.streams.stream import CoresetStream


def load(data: bytes, metric: DistanceFunction | None = None) -> CoresetStream | CoresetStore:
    """The stream or store whose `to_bytes` gave `data`, with its `metric` if that is a function."""
    return (CoresetStore if kind_of(data) == "store" else CoresetStream).from_bytes(data, metric)
