"""Decoded rows that remember where they came from. Every format is read into this shape."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coreset_core import Keys
from coreset_service.decode.batch import Rejection
from coreset_service.decode.labels import join_keys

Positions = NDArray[np.intp]


class Fault(NamedTuple):
    """The rows that have one thing wrong with them."""

    mask: NDArray[np.bool_]
    reason: str
    field: str | None = None


@dataclass(frozen=True)
class Rows:
    """Columns of equal length. A side column is None if no row has a value for it."""

    points: NDArray[np.floating[Any]]
    positions: Positions  # each row's message or line, ascending
    weights: NDArray[np.float64] | None = None
    times: NDArray[np.float64] | None = None  # NaN: not given; infinite: not understood
    ids: NDArray[Any] | None = None
    keys: Keys | None = None
    rejections: list[Rejection] = field(default_factory=list)

    def take(self, index: NDArray[Any]) -> "Rows":
        keys = self.keys
        return replace(
            self,
            points=self.points[index],
            positions=self.positions[index],
            weights=None if self.weights is None else self.weights[index],
            times=None if self.times is None else self.times[index],
            ids=None if self.ids is None else self.ids[index],
            keys=None if keys is None else Keys(keys.codes[index], keys.names),
        )

    def without(self, faults: Iterable[Fault]) -> "Rows":
        """Drop the faulty rows. Each is counted once, under the first fault that it has."""
        kept = np.ones(len(self.positions), dtype=bool)
        found: list[Rejection] = []
        for mask, reason, name in faults:
            if mask.any():
                places, counts = np.unique(self.positions[mask & kept], return_counts=True)
                pairs = zip(places.tolist(), counts.tolist(), strict=True)
                found += [Rejection(place, reason, name, count) for place, count in pairs]
                kept &= ~mask
        return replace(self.take(kept), rejections=self.rejections + found) if found else self

    def placed(self, places: Positions) -> "Rows":
        """Renumber: what came from position i came from `places[i]` of a longer list."""
        moved = [Rejection(int(places[old[0]]), *old[1:]) for old in self.rejections]
        return replace(self, positions=places[self.positions], rejections=moved)


def no_rows(dimension: int, rejections: Iterable[Rejection] = ()) -> Rows:
    return Rows(np.empty((0, dimension)), np.empty(0, np.intp), rejections=list(rejections))


def merge(parts: Sequence[Rows]) -> Rows:
    """The rows of all parts, in the order of their positions."""
    rejections = [rejection for part in parts for rejection in part.rejections]
    filled = [part for part in parts if len(part.positions)] or parts[:1]
    if len(filled) == 1:
        return replace(filled[0], rejections=rejections)
    sizes = [len(part.positions) for part in filled]
    rows = Rows(
        np.concatenate([part.points for part in filled]),
        np.concatenate([part.positions for part in filled]),
        _join([part.weights for part in filled], sizes, 1.0),
        _join([part.times for part in filled], sizes, np.nan),
        _join([part.ids for part in filled], sizes, None),
        join_keys([part.keys for part in filled], sizes),
        rejections,
    )
    if (rows.positions[:-1] <= rows.positions[1:]).all():
        return rows
    return rows.take(np.argsort(rows.positions, kind="stable"))


def _join(
    columns: list[NDArray[Any] | None], sizes: list[int], absent: float | None
) -> NDArray[Any] | None:
    if all(column is None for column in columns):
        return None
    pairs = zip(columns, sizes, strict=True)
    return np.concatenate([np.full(n, absent) if column is None else column for column, n in pairs])
