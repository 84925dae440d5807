"""The k-median coreset (section 4.3, Figure 2)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from coreset_core.arrays import Floats, sum_by
from coreset_core.paper.approximations import Approximation, independent
from coreset_core.paper.b_coresets import importances, weighted_sample
from coreset_core.paper.spaces import MetricRule, Shapes, as_flats, checked, nearest


class WeightedPoints(NamedTuple):
    points: Floats
    weights: Floats

    def cost(self, centers: Shapes, metric: MetricRule = None) -> float:
        return float(self.weights @ nearest(self.points, centers, metric)[1])


def k_median_coreset(
    points: ArrayLike,
    bicriteria: Shapes,
    size: int,
    *,
    metric: MetricRule = None,
    approximation: Approximation = independent,
    seed: int = 0,
) -> WeightedPoints:
    """A sample of up to `size` points, then the centres of B (Theorems 4.8 and 4.9).

    Each centre takes its cluster's count less the weight that the sample gives that cluster. So
    every cluster's weight is exact, and a centre's own weight may be negative.

    >>> points = np.random.default_rng(0).normal(size=(1000, 2))
    >>> coreset = k_median_coreset(points, [[-1, 0], [1, 0]], size=50)
    >>> round(coreset.weights.sum())
    1000
    """
    rows = checked(points)
    centers, directions = as_flats(bicriteria, rows.shape[1])
    if directions.size:
        raise ValueError("B must be made of points; for flats use metric_b_coreset")
    labels, distances = nearest(rows, centers, metric)
    sample, weights = weighted_sample(rows, importances(distances), size, approximation, seed)
    counts = np.bincount(labels, minlength=len(centers))
    rest = counts - sum_by(labels[sample], weights, len(centers))
    return WeightedPoints(np.concatenate([rows[sample], centers]), np.concatenate([weights, rest]))
