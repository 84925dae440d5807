"""The one pass that every point of a long stream gets."""

import numpy as np

from coreset_core.arrays import Floats, Ints
from coreset_core.kernels.jit import kernel
from coreset_core.kernels.scalars import power, uniform

_BANDS = 32  # octaves of importance that a cell keeps apart


@kernel
def add_costs(squared: Floats, unit: float, z: float, share: float, importance: Floats) -> None:
    """Add `share` times (distance / unit)^z to each importance."""
    scale = 1 / (unit * unit)
    for row in range(len(squared)):
        importance[row] += share * power(squared[row] * scale, z)


@kernel
def thin_rows(
    cells: Ints, base: Floats, importance: Floats, weights: Floats, spacing: float, seed: int
) -> tuple[Ints, Ints, Floats, Floats]:
    """Draw one row, by weight, from each run of rows with the same cell and a like importance.

    A run ends when weight times importance reaches `spacing`, so a row that reaches it alone is
    kept as it is. A row's importance is its own plus its cell's `base`. Returns the rows drawn,
    each input row's run, each run's weight, and the sum of its squared weight shares.
    """
    n = len(cells)
    rows, owners = np.empty(n, np.int64), np.empty(n, np.int64)
    masses, squares = np.empty(n), np.empty(n)
    open_runs = np.full(len(base) * _BANDS, -1)
    for row in range(n):
        importance[row] += base[np.uint64(cells[row])]
    exponents, runs = importance.view(np.int64), 0
    for row in range(n):
        weight = weights[row]
        slot = np.uint64(cells[row] * _BANDS + (exponents[row] >> 52) % _BANDS)
        alone = weight * importance[row] >= spacing
        run = open_runs[slot]
        if run < 0 or alone:
            run, runs = runs, runs + 1
            rows[run], masses[run], squares[run] = row, 0.0, 0.0
        at = np.uint64(run)
        mass = masses[at] + weight
        masses[at], owners[row] = mass, run
        squares[at] += weight * weight
        rows[at] = row if uniform(seed, row) * mass < weight else rows[at]
        if not alone:
            open_runs[slot] = run if mass * importance[row] < spacing else -1
    for run in range(runs):
        squares[run] /= masses[run] * masses[run]
    return rows[:runs], owners, masses[:runs], squares[:runs]
