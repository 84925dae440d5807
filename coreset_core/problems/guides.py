"""Bicriteria solutions made of flats."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coreset_core.arrays import Floats, Ints, Points
from coreset_core.geometry import unit_rows
from coreset_core.kernels.fitting import Fit, Rules, blank_fit, grow
from coreset_core.problems.flats import Flats
from coreset_core.problems.scout import find_scout

_MOST_COORDINATES = 14
_BLOCK = 32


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
        rounds = (3 if self.j else 1) * (2 if points.shape[1] < 100 else 1)
        fit = flats.refine(points, weights, rules, rounds, known=fit)
        return FlatGuide(flats, points, fit, powers)


class FlatGuide:
    """Flats, and the few points that they were fitted to, from which shortcuts are learnt."""

    def __init__(self, flats: Flats, points: Floats, fit: Fit, powers: tuple[float, ...]) -> None:
        self.flats = flats
        self._finder = find_scout(flats, points, fit, powers) or flats
        step = -(-len(points) // 192)
        self._points, self._labels = points[::step].copy(), fit.labels[::step].copy()

    @property
    def centers(self) -> Floats:
        return self.flats.anchors

    def nearest(self, points: Points) -> tuple[Ints, Floats]:
        return self._finder.nearest(points)

    def coordinates(self, points: Points) -> tuple[Points, float]:
        if self.flats.bases.shape[1]:
            return points[:, :0], 0.0  # the guide of points that comes with it shows position
        if points.shape[1] <= _MOST_COORDINATES:
            return points, 0.0
        axes, unseen = self._principal_axes
        with np.errstate(over="ignore", invalid="ignore"):
            narrow = _product(points, axes.astype(points.dtype, order="C"))
            return narrow if np.isfinite(narrow.sum()) else points @ axes, unseen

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


def _product(points: Points, axes: Points) -> Points:
    """In blocks so small that BLAS does not repack them, which would take most of the time."""
    whole = len(points) // _BLOCK * _BLOCK
    blocks = points[:whole].reshape(-1, _BLOCK, points.shape[1]) @ axes
    return np.concatenate([blocks.reshape(whole, axes.shape[1]), points[whole:] @ axes])
