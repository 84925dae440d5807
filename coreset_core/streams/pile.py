"""Rows that wait for the next step."""

from collections.abc import Iterable

import numpy as np

from coreset_core.arrays import Points
from coreset_core.sample import Sample, join

_MOST_LOOSE = 128


class Pile:
    """Samples in order of arrival. How they are cut into pieces never changes a result."""

    __slots__ = ("_bare", "_loose", "_packed", "rows")

    def __init__(self, pieces: Iterable[Sample] = ()) -> None:
        self._packed = list(pieces)
        self._loose: list[Sample] = []
        self._bare: list[Points] = []  # the newest rows, if they have no side columns
        self.rows = sum(map(len, self._packed))

    def append(self, sample: Sample) -> None:
        self._wrap_bare()
        self._loose.append(sample)
        self.rows += len(sample.points)
        if len(self._loose) > _MOST_LOOSE:  # each piece has an overhead of its own
            self._pack_loose()

    def append_points(self, points: Points) -> int:
        """Like `append`, at half the cost for a small batch. Returns the rows held."""
        self._bare.append(points)
        self.rows += len(points)
        if len(self._bare) > _MOST_LOOSE:
            self._pack_loose()
        return self.rows

    @property
    def pieces(self) -> list[Sample]:
        return self._packed + self._loose + self._bare_piece()

    def _bare_piece(self) -> list[Sample]:
        return [Sample(np.concatenate(self._bare))] if self._bare else []

    def _wrap_bare(self) -> None:
        self._loose += self._bare_piece()
        self._bare = []

    def _pack_loose(self) -> None:
        self._wrap_bare()
        self._packed += [join(self._loose)] if self._loose else []
        self._loose = []

    def pack(self) -> list[Sample]:
        """The rows in few pieces, mostly the same as last time, so that they are stored once."""
        self._pack_loose()
        while len(self._packed) > 1 and _worth_joining(*self._packed[-2:]):
            self._packed[-2:] = [join(self._packed[-2:])]
        return list(self._packed)


def _worth_joining(older: Sample, newer: Sample) -> bool:
    return len(older) < 2 * len(newer) and older.points.nbytes < 1 << 18
