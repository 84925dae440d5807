"""The guide for a metric space: cells around input points, and places known by distance alone."""

from dataclasses import dataclass

import numpy as np

from coreset_core.arrays import Floats, Ints, Points
from coreset_core.problems.medoids import Medoids
from coreset_core.problems.metrics import Metric

_LANDMARKS = 11


@dataclass(frozen=True)
class MetricView:
    """2k input points, drawn by cost."""

    metric: Metric

    def fit(
        self, points: Floats, weights: Floats, k: int, powers: tuple[float, ...], seed: int
    ) -> "MetricGuide":
        medoids = Medoids(points, weights, self.metric, np.random.default_rng(seed))
        return MetricGuide(self.metric, medoids.seed(2 * k).astype(np.float64))


@dataclass(frozen=True, eq=False)
class MetricGuide:
    metric: Metric
    centers: Floats

    def nearest(self, points: Points) -> tuple[Ints, Floats]:
        labels, distances = self.metric.nearest(points, self.centers)
        return labels, distances * distances

    def coordinates(self, points: Points) -> tuple[Points, float]:
        """Distances to a few centres. By the triangle inequality, near points agree in them."""
        places = self._places(points)
        # Far points may agree too, as under Hamming's, and must not pass for copies of one.
        apart = 1e-6 * places.min(axis=1) * _fingerprints(points)
        return np.column_stack([places, apart]), self._unseen(points, places)

    def _places(self, points: Points) -> Floats:
        landmarks = self.centers[:_LANDMARKS]
        return np.asarray(self.metric.table(points, landmarks).T * (2 / len(landmarks)) ** 0.5)

    def _unseen(self, points: Points, places: Floats) -> float:
        some = slice(None, None, 1 + len(points) // 128)
        labels, squared = self.nearest(points[some])
        seen = np.square(places[some] - self._places(self.centers)[labels]).sum(axis=1)
        shares = seen[squared > 0] / squared[squared > 0]
        return max(1 - float(shares.mean()), 0.0) if len(shares) else 0.0


def _fingerprints(points: Points) -> Floats:
    """A number in [0, 1) for each row, the same only for equal rows."""
    bits = (points.astype(np.float64) + 0.0).view(np.uint64)  # adding zero turns -0 into 0
    odd = np.random.default_rng(0).integers(1 << 63, size=bits.shape[1], dtype=np.uint64) * 2 + 1
    return np.asarray((bits ^ (bits >> 32)) @ odd / 2.0**64)
