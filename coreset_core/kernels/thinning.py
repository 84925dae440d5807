"""The one pass that every point of a long stream gets."""

import numpy as np

from coreset_core.arrays import Floats, Ints
from coreset_core.kernels.jit import kernel
from coreset_core.kernels.scalars import power, reseed

BY_COST = 0.4  # the part of the importance that goes by cost
_UNSTRATIFIED = 0.3  # the part of a cluster's variance left within a cell and a band of cost
_BANDS = 32  # octaves of importance that a cell keeps apart


@kernel
def add_costs(squared: Floats, unit: float, z: float, share: float, importance: Floats) -> None:
    """Add `share` times (distance / unit)^z to each importance."""
    scale = 1 / (unit * unit)
    if z == 1:  # on its own, so that the roots vectorise; they need little precision
        for row in range(len(squared)):
            importance[row] += share * np.sqrt(np.float32(squared[row] * scale))
        return
    for row in range(len(squared)):
        importance[row] += share * power(squared[row] * scale, z)


@kernel
def thin_rows(
    cells: Ints, base: Floats, costs: Floats, weights: Floats, spacing: float, seed: int
) -> tuple[Ints, Ints, Floats, Floats]:
    """Draw one row, by weight, from each run of rows with the same cell and a like importance.

    A row's importance is its cost plus its cell's `base`. A run ends when weight times importance
    reaches `spacing`, so a row that reaches it alone is kept as it is. Returns the rows drawn,
    each input row's run, each run's weight, and each run's noise.
    """
    n, slots = len(cells), len(base) * _BANDS
    # Run s is the open one of slot s until it ends, when it moves to a place after the slots.
    picks, masses = np.empty(slots + n, np.int64), np.empty(slots + n)
    names, owners, runs = np.empty(slots, np.int64), np.empty(n, np.int64), 0
    masses[:slots] = 0.0
    state = np.uint64(reseed(seed, 0))
    for row in range(n):
        weight, importance = weights[row], np.float64(costs[row] + base[np.uint64(cells[row])])
        if weight * importance >= spacing:
            picks[slots + runs], masses[slots + runs], owners[row] = row, weight, runs
            runs += 1
            continue
        slot = np.uint64(cells[row] * _BANDS + (importance.view(np.int64) >> 52 & _BANDS - 1))
        mass, pick = masses[slot] + weight, picks[slot]
        if masses[slot] == 0:
            names[slot], runs = runs, runs + 1
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        chance = np.int64(state >> np.uint64(11)) * 2.0**-53
        pick += (row - pick) * (chance * mass < weight)
        picks[slot], masses[slot], owners[row] = pick, mass, names[slot]
        if mass * importance >= spacing:
            picks[slots + names[slot]], masses[slots + names[slot]], masses[slot] = pick, mass, 0.0
    for left in range(slots):
        if masses[left] > 0:
            picks[slots + names[left]], masses[slots + names[left]] = picks[left], masses[left]
    rows, totals, noise = np.empty(runs, np.int64), np.empty(runs), np.empty(runs)
    for run in range(runs):
        rows[run], totals[run] = picks[slots + run], masses[slots + run]
        # A row that stands for others near its own centre cannot be far off.
        away = min(costs[rows[run]] / BY_COST, 1.0)
        noise[run] = _UNSTRATIFIED * away * away * (1 - weights[rows[run]] / totals[run])
    return rows, owners, totals, noise
