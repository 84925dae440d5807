"""The bicriteria solution B of a weighted set, with the scale of its cost."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from coreset_core.arrays import Floats, Ints, Points, sum_by
from coreset_core.geometry import Geometry
from coreset_core.problems.base import Guide, View

_ROUNDS = 8


class Purpose(Protocol):
    """What rows are kept for: up to k centres, and these powers of distance in each view."""

    @property
    def k(self) -> int: ...
    @property
    def powers(self) -> dict[View, tuple[float, ...]]: ...
    @property
    def geometry(self) -> Geometry: ...


class Focus(NamedTuple):
    """A purpose that is not a stream's."""

    k: int
    powers: dict[View, tuple[float, ...]]
    geometry: Geometry


class Bicriteria(NamedTuple):
    """The solution B behind a coreset: up to 2k cells, whose masses the coreset keeps exactly."""

    centers: Floats
    weights: Floats
    labels: Ints  # each coreset point's cell


@dataclass(frozen=True, eq=False)
class Survey:
    """One guide, and how it serves the rows that it was made for."""

    guide: Guide
    labels: Ints
    squared: Floats
    weights: Floats
    units: dict[float, float]  # for each power z, the z-th root of the mean cost

    @cached_property
    def masses(self) -> Floats:
        """The weight of each cell. Only the first guide's are ever asked for."""
        return sum_by(self.labels, self.weights, len(self.guide.centers))

    @property
    def shares(self) -> Floats:
        return self.masses / float(self.masses.sum())

    def bicriteria(self, geometry: Geometry, kept: Ints) -> Bicriteria:
        return Bicriteria(geometry.restore(self.guide.centers), self.masses, self.labels[kept])


def survey(
    points: Points, weights: Floats, purpose: Purpose, k: int, rng: np.random.Generator
) -> list[Survey]:
    """A guide for each view of the purpose. The first one's cells are the cells of B."""
    return [_fit(view, zs, points, weights, k, rng) for view, zs in purpose.powers.items()]


def _fit(
    view: View,
    powers: tuple[float, ...],
    points: Points,
    weights: Floats,
    k: int,
    rng: np.random.Generator,
) -> Survey:
    """Fit on a few rows. While the rest cost much more, add the costly ones and fit again."""
    n, d = points.shape
    few = int(2 * k * np.clip(600 / d, 8, 32)) + 128
    chances = np.minimum(few * (0.5 / n + 0.5 * weights / weights.sum()), 1.0)
    draws = rng.random(n)
    for _ in range(_ROUNDS):
        rows = np.flatnonzero(draws < chances)
        stand_in = weights[rows] / chances[rows]
        chosen = np.asarray(points.take(rows, axis=0), np.float64)
        guide = view.fit(chosen, stand_in, k, powers, int(rng.integers(1 << 53)))
        labels, squared = guide.nearest(points)
        farthest = max(float(squared.max()), 5e-324)
        costs = {z: weights * (squared / farthest) ** (z / 2) for z in powers}
        missed = [
            cost / cost.sum()
            for cost in costs.values()
            if cost.sum() > 3 * (cost[rows] / chances[rows]).sum()
        ]
        if not missed:
            break
        chances = np.minimum(chances + few / 2 * np.mean(missed, axis=0), 1.0)
    units = {z: farthest**0.5 * float(c.sum() / weights.sum()) ** (1 / z) for z, c in costs.items()}
    return Survey(guide, labels, squared, weights, units)
