"""The one reduce: a B-coreset of a weighted set, for any objectives.

1. A bicriteria solution B cuts the rows into cells.
2. Each row gets an importance: how fast its cost can change as it moves.
3. Cells are split into strata of equal importance times spread.
4. One row stands for each stratum and takes its whole weight, so every cell keeps its mass.
"""

from functools import partial

import numpy as np

from coreset_core.arrays import Floats, Ints, Points, sum_by
from coreset_core.kernels.columns import group_rows
from coreset_core.kernels.lanes import WIDTH
from coreset_core.kernels.strata import pick_rows, split_strata
from coreset_core.sample import Sample
from coreset_core.sampling.bicriteria import Bicriteria, Purpose, Survey, survey

_MOST_MAGNIFIED = 1e6
_LIGHT_CELLS = 0.3  # the part of the importance that goes to cells alike, however light
_UNBALANCED = 0.03  # the part of a stratum's variance that its neighbours fail to cancel


def reduce(
    sample: Sample,
    size: int,
    purpose: Purpose,
    rng: np.random.Generator,
    per_key: int | None = None,
) -> tuple[Sample, Bicriteria]:
    """At most `size` rows of a sample that has some, and the B whose cells' masses they keep.

    Rows with different keys are never pooled, so each key keeps a row even if that exceeds `size`.
    A key needs no more than `per_key` rows.
    """
    points, weights, keys = (
        purpose.geometry.embed(sample.points),
        sample.weights,
        sample.columns.get("keys"),
    )
    per_key = min(size, per_key or size)
    surveys = survey(points, weights, purpose, max(min(purpose.k, per_key // 4), 1), rng)
    cells, (table, unseen) = surveys[0], _table(points, surveys)
    order, roots, _ = group_rows(cells.labels * (per_key > 1) if keys is None else keys)
    split = partial(split_strata, table, _importance(weights, surveys), unseen, order)
    wanted = np.array([per_key]) if keys is None else np.minimum(np.diff(roots), per_key)
    if wanted.sum() <= size:
        stops = split(roots, wanted)
    else:  # half goes to the keys alike, the rest to where the total needs it most
        starts = np.flatnonzero(split(roots, share_out(wanted, size // 2)))
        stops = split(np.append(starts, len(order)), np.array([size]))
    shares = weights / weights.max()
    rows, owners, variances = pick_rows(
        table, shares, order, stops, roots, int(rng.integers(1 << 53))
    )
    noise = _noise(cells, rows, variances)
    kept = sample.collapse(rows, owners, sum_by(owners, weights), noise)
    return kept, cells.bicriteria(purpose.geometry, rows)


def share_out(wanted: Ints, available: int) -> Ints:
    """Give each what it wants, up to the highest common cap that `available` allows; at least 1."""
    ascending = np.sort(wanted)
    caps = (available - np.cumsum(ascending) + ascending) // np.arange(len(wanted), 0, -1)
    short = np.flatnonzero(caps < ascending)
    return np.minimum(wanted, max(caps[short[0]], 1)) if len(short) else wanted


def _unit(found: Survey) -> float:
    return next(iter(found.units.values()))


def _magnification(surveys: list[Survey], found: Survey) -> float:
    """The factor that makes a guide's typical distance as long as the first guide's."""
    first, own = _unit(surveys[0]), _unit(found)
    return min(first / own, _MOST_MAGNIFIED) if first and own else 1.0


def _table(points: Points, surveys: list[Survey]) -> tuple[Floats, Floats]:
    """What strata should be narrow in: each guide's coordinates and the distance to it."""
    placed = [found.guide.coordinates(points) for found in surveys]
    width = sum(coordinates.shape[1] + 1 for coordinates, _ in placed)
    table = np.zeros((len(points), width + -width % WIDTH))
    unseen, start = np.zeros(table.shape[1]), 0
    for found, (coordinates, hidden) in zip(surveys, placed, strict=True):
        stop, factor = start + coordinates.shape[1], _magnification(surveys, found)
        table[:, start:stop] = coordinates if factor == 1 else coordinates * np.float64(factor)
        # The less the coordinates show, the more the distance tells. A distance that comes without
        # any has been magnified, and would crowd out position.
        emphasis = 1.5 + 2.5 * hidden if coordinates.shape[1] else 0.35
        table[:, stop] = np.sqrt(found.squared) * (factor * emphasis)
        unseen[stop] = hidden / emphasis**2
        start = stop + 1
    return table, unseen


def _importance(weights: Floats, surveys: list[Survey]) -> Floats:
    """Weight times the slope of the cost, summed over the powers of distance."""
    cells, shares = surveys[0], weights / weights.sum()
    slopes = {1.0: np.ones(1)}
    masses = cells.shares
    for found in surveys:
        for z, unit in found.units.items():
            if z > 1 and unit > 0:
                # A query may leave a light cell far from its centres at little cost in all.
                reach = (_LIGHT_CELLS / (len(masses) * np.maximum(masses, 1e-100))) ** (2 / z)
                relative = found.squared / unit / unit + reach[cells.labels]
                slopes[z] = relative ** ((z - 1) / 2) * (_unit(found) / unit)
    if 1.0 not in cells.units and len(slopes) > 1:
        del slopes[1.0]
    slope = sum(slopes.values())
    if len(surveys) > 1:
        # A flat can serve all cells but one, so each cell must be accurate on its own.
        costs = sum_by(cells.labels, shares * np.sqrt(cells.squared))
        floor = max(costs.mean() / _MOST_MAGNIFIED, 5e-324)
        slope = slope + _LIGHT_CELLS * (costs.mean() / np.maximum(costs, floor))[cells.labels]
    importance: Floats = np.maximum(shares * slope, 1e-200)
    return importance


def _noise(cells: Survey, rows: Ints, variances: Floats) -> Floats:
    """The part of its cell's variance that each stratum leaves to chance."""
    labels = cells.labels[rows]
    within = cells.weights / cells.masses[cells.labels]
    spread = sum_by(cells.labels, within * cells.squared)[labels]
    spread = np.maximum(spread + cells.squared[rows], 5e-324)
    left: Floats = np.minimum(variances, 2 * spread) / spread
    return left * (_UNBALANCED + left / 4)  # a stratum as wide as a cell is a plain random draw
