"""Rows that wait for the next step."""

from collections.abc import Iterable

from coreset_core.sample import Sample, join

_MOST_LOOSE = 128


class Pile:
    """Samples in order of arrival. How they are cut into pieces never changes a result."""

    __slots__ = ("_loose", "_packed", "rows")

    def __init__(self, pieces: Iterable[Sample] = ()) -> None:
        self._packed = list(pieces)
        self._loose: list[Sample] = []
        self.rows = sum(map(len, self._packed))

    def append(self, sample: Sample) -> None:
        self._loose.append(sample)
        self.rows += len(sample.points)
        if len(self._loose) > _MOST_LOOSE:  # each piece has an overhead of its own
            self._packed.append(join(self._loose))
            self._loose = []

    @property
    def pieces(self) -> list[Sample]:
        return self._packed + self._loose

    def pack(self) -> list[Sample]:
        """The rows in few pieces, mostly the same as last time, so that they are stored once."""
        if self._loose:
            self._packed.append(join(self._loose))
            self._loose = []
        while len(self._packed) > 1 and _worth_joining(*self._packed[-2:]):
            self._packed[-2:] = [join(self._packed[-2:])]
        return list(self._packed)


def _worth_joining(older: Sample, newer: Sample) -> bool:
    return len(older) < 2 * len(newer) and older.points.nbytes < 1 << 18
