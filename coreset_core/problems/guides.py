"""Bicriteria solutions made of flats."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coreset_core.arrays import Floats, Ints, Points
from coreset_core.geometry import unit_rows
from coreset_core.kernels.fitting import Rules, blank_fit, grow
from coreset_core.problems.flats import Flats, orthonormal

_MOST_COORDINATES = 14
_LEAST_SCOUTED = 10  # in fewer dimensions a full search is as quick


@dataclass(frozen=True)
class FlatView:
    """2k points, or k flats of dimension j, by distance^z seeding and a few rounds of descent."""

    j: int = 0
    through_origin: bool = False

    def fit(
        self, points: Floats, weights: Floats, k: int, powers: tuple[float, ...], seed: int
    ) -> "FlatGuide":
        count, have = (k if self.j else 2 * k), 0
        flats, fit = Flats.blank(count, self.j, points.shape[1]), blank_fit(weights)
        for turn, z in enumerate(reversed(powers), 1):  # each power seeds its share
            rules, room = Rules(z, self.through_origin), -(-count * turn // len(powers))
            anchors, bases, trials = flats.anchors[:room], flats.bases[:room], 4 if self.j else 1
            have = grow(points, weights, rules, anchors, bases, have, fit, trials, seed + turn)
        flats = flats.take(slice(have))
        fit = flats.refine(points, weights, rules, rounds=6 if self.j else 2, known=fit)
        return FlatGuide(flats, points, fit.labels, fit.squared)


class FlatGuide:
    """Flats, and the few points that they were fitted to, from which shortcuts are learnt."""

    def __init__(self, flats: Flats, points: Floats, labels: Ints, squared: Floats) -> None:
        self.flats = flats
        self._scout = _scout(flats, points, labels, squared)
        step = -(-len(points) // 256)
        self._points, self._labels = points[::step].copy(), labels[::step].copy()

    @property
    def centers(self) -> Floats:
        return self.flats.anchors

    def nearest(self, points: Points) -> tuple[Ints, Floats]:
        """Choose a flat by a few telling columns, and measure the distance to it in all of them.

        A wrong choice can only overstate a distance, and large ones are searched for in full.
        """
        if self._scout is None:
            return self.flats.nearest(points)
        columns, narrow, doubtful = self._scout
        labels = narrow.label(points, columns)
        squared = self.flats.measure(points, labels)
        again = np.flatnonzero(squared > doubtful[labels])
        labels[again], squared[again] = self.flats.nearest(points.take(again, axis=0))
        return labels, squared

    def coordinates(self, points: Points) -> tuple[Points, float]:
        if self.flats.bases.shape[1]:
            return points[:, :0], 0.0  # the guide of points that comes with it shows position
        if points.shape[1] <= _MOST_COORDINATES:
            return points, 0.0
        axes, unseen = self._principal_axes
        # A power of two keeps float32 sums from overflowing, and loses nothing.
        narrow = points @ (axes / 1024).astype(points.dtype)
        return np.multiply(narrow, 1024, dtype=np.float64), unseen

    @cached_property
    def _principal_axes(self) -> tuple[Floats, float]:
        """The directions in which points differ most, within cells and between them."""
        within = unit_rows(self._points - self.flats.anchors[self._labels])
        between = unit_rows(self._points - np.roll(self._points, len(self._points) // 2, axis=0))
        both = np.concatenate([within, between])
        axes = np.random.default_rng(0).normal(size=(both.shape[1], _MOST_COORDINATES))
        for _ in range(3):
            axes = np.linalg.qr(both.T @ (both @ axes))[0]
        seen = np.square(within @ axes).sum() / max(np.square(within).sum(), 1.0)
        return axes, max(1 - float(seen), 0.0)


def _scout(
    flats: Flats, points: Floats, labels: Ints, squared: Floats
) -> tuple[Ints, Flats, Floats] | None:
    """The columns that tell flats apart, the flats in them, and each flat's doubtful distance."""
    k, j, d = flats.bases.shape
    most = max(8, 4 * j, min(d // 4, 32))
    if d < max(_LEAST_SCOUTED, 2 * most) or k < 4:
        return None
    # How each point's offset would change if it went to a flat near its own.
    rows = np.arange(0, len(points), -(-len(points) // 128))
    own = labels[rows]
    rivals = np.empty_like(own)
    for flat in np.unique(own):
        others = np.delete(np.arange(k), flat)
        rivals[own == flat] = others[flats.take(others).nearest(points[rows[own == flat]])[0]]
    changes = unit_rows(flats.project(points[rows], own) - flats.project(points[rows], rivals))
    telling = np.square(changes).sum(axis=0)
    ranked = np.argsort(-telling, kind="stable")[:most]
    needed = 1 + np.searchsorted(np.cumsum(telling[ranked]), 0.98 * telling.sum())
    columns = np.sort(ranked[: max(needed, 2 * j + 1)])
    narrow = Flats(flats.anchors.take(columns, axis=1), orthonormal(flats.bases[:, :, columns]))
    typical = np.bincount(labels, squared, k) / np.maximum(np.bincount(labels, minlength=k), 1)
    return columns, narrow, 3 * np.maximum(typical, np.median(squared))
