"""The leaf of the tree: importance sampling against a B that is reused while it fits."""

import numpy as np

from coreset_core.kernels.thinning import BY_COST, add_costs, thin_rows
from coreset_core.sample import Sample, join
from coreset_core.sampling.bicriteria import Purpose, survey

_BY_CELL = 0.1
_OVERVIEW_VALUES, _OVERVIEW_ROWS_PER_K = 1 << 20, 100
_ONES = np.ones(1 << 15)  # saves filling an array for each leaf


class Gate:
    """Thins rows to about one per `spacing` of weight, more where they cost more than is usual.

    It looks at every row, and keeps each cell's mass. A row that B serves badly passes as it is,
    so a B that no longer fits costs time until the next one is made, and never a cluster.
    """

    def __init__(self, nodes: list[Sample], purpose: Purpose, rng: np.random.Generator) -> None:
        seen = _overview(nodes, purpose.k, rng)
        self._geometry, weights = purpose.geometry, seen.weights
        # Every point pays for every centre, and 1.6 k serve nearly as well as 2 k.
        cells_for = -(-4 * purpose.k // 5) if len(purpose.powers) == 1 else purpose.k
        surveys = survey(self._geometry.embed(seen.points), weights, purpose, cells_for, rng)
        self._guides = [(found.guide, found.units) for found in surveys]
        self._share = BY_COST / sum(len(found.units) for found in surveys)
        masses = surveys[0].shares
        self._base = 1 - BY_COST - _BY_CELL + _BY_CELL / np.maximum(len(masses) * masses, 1e-4)

    def thin(self, sample: Sample, spacing: float, seed: int) -> Sample:
        points, costs = self._geometry.embed(sample.points), np.zeros(len(sample.points))
        for guide, units in reversed(self._guides):  # the first guide's labels are the cells
            cells, squared = guide.nearest(points)
            for z, unit in units.items():
                add_costs(squared, max(unit, 1e-150), z, self._share, costs)
        plain = "weights" not in sample.columns and len(points) <= len(_ONES)
        weights = _ONES if plain else sample.weights
        return sample.collapse(*thin_rows(cells, self._base, costs, weights, spacing, seed))


def _overview(nodes: list[Sample], k: int, rng: np.random.Generator) -> Sample:
    """The nodes' rows, or where they are many and wide, a draw from them by weight."""
    enough = max(_OVERVIEW_VALUES // nodes[0].points.shape[1], _OVERVIEW_ROWS_PER_K * k)
    if sum(map(len, nodes)) <= 2 * enough:
        return join(nodes)
    spacing, drawn = sum(node.weights.sum() for node in nodes) / enough, []
    for node in nodes:
        cells, costs = np.zeros(len(node), np.int64), np.zeros(len(node))
        runs = thin_rows(
            cells, np.ones(1), costs, node.weights, spacing, int(rng.integers(1 << 53))
        )
        drawn.append(node.collapse(*runs))
    return join(drawn)
