"""The leaf of the tree: importance sampling against a B that is reused while it fits."""

import numpy as np

from coreset_core.arrays import sum_by
from coreset_core.kernels.thinning import add_costs, thin_rows
from coreset_core.sample import Sample
from coreset_core.sampling.bicriteria import Purpose, survey

_UNIFORM, _BY_COST, _BY_CELL = 0.5, 0.4, 0.1
_UNSTRATIFIED = 0.3  # the part of a cluster's variance left within a cell and a band of cost


class Gate:
    """Thins rows to about one per `spacing` of weight, more where they cost more than is usual.

    It looks at every row, and keeps each cell's mass. A row that B serves badly passes as it is,
    so a B that no longer fits costs time until the next one is made, and never a cluster.
    """

    def __init__(self, seen: Sample, purpose: Purpose, rng: np.random.Generator) -> None:
        self._geometry, weights = purpose.geometry, seen.weights
        surveys = survey(self._geometry.embed(seen.points), weights, purpose, purpose.k, rng)
        self._guides = [(found.guide, found.units) for found in surveys]
        self._share = _BY_COST / sum(len(found.units) for found in surveys)
        cells = surveys[0]
        masses = sum_by(cells.labels, weights / weights.sum(), len(cells.guide.centers))
        self._base = _UNIFORM + _BY_CELL / np.maximum(len(masses) * masses, 1e-4)

    def thin(self, sample: Sample, spacing: float, seed: int) -> Sample:
        points, importance = self._geometry.embed(sample.points), np.zeros(len(sample))
        for guide, units in reversed(self._guides):  # the first guide's labels are the cells
            cells, squared = guide.nearest(points)
            for z, unit in units.items():
                add_costs(squared, max(unit, 1e-150), z, self._share, importance)
        rows, owners, weights, evenness = thin_rows(
            cells, self._base, importance, sample.weights, spacing, seed
        )
        # A row that stands for others near its own centre cannot be far off.
        away = np.minimum((importance[rows] - self._base[cells[rows]]) / _BY_COST, 1.0)
        noise = _UNSTRATIFIED * np.square(away) * np.maximum(1 - evenness, 0)
        return sample.collapse(rows, owners, weights, noise)
