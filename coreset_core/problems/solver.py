"""The one solver: local search on the coreset, then descent on all that the tree holds."""

import numpy as np

from coreset_core.arrays import Floats, sum_by
from coreset_core.kernels.fitting import Fit, Rules, blank_fit, tally
from coreset_core.kernels.search import search
from coreset_core.problems.base import Evidence
from coreset_core.problems.flats import Flats


def solve_flats(
    evidence: Evidence, k: int, j: int, rules: Rules, start: Flats | None, rng: np.random.Generator
) -> tuple[Flats, Fit]:
    """Up to k flats of the embedded space, and how they serve the rows held."""
    points = np.asarray(evidence.geometry.embed(evidence.coreset.points), np.float64)
    weights, d = evidence.coreset.weights, points.shape[1]
    flats, have = Flats.blank(k, j, d), 0
    if not len(points):
        return flats.take(slice(0)), blank_fit(weights)
    if start is not None and start.bases.shape[1:] == (j, d):
        have = min(k, len(start.anchors))
        flats.anchors[:have], flats.bases[:have] = start.take(slice(have))
    passes = _search_passes(k, j, d, rules) // (3 if have == k else 1)
    seed = int(rng.integers(1 << 53))
    _, used = search(points, weights, rules, *flats, have, blank_fit(weights), passes, seed)
    flats = flats.take(slice(used))
    return flats, _polish(flats, evidence, rules)


def _search_passes(k: int, j: int, d: int, rules: Rules) -> int:
    """How many passes over the coreset the local search may spend."""
    if k == 1 and j == 0 and not rules.ignored:
        return 0  # convex: descent alone finds the optimum
    passes = 2500 if j else 500 if rules.z == 2 else 900
    return int(passes * min(1.0, max(0.25, (8 / d) ** 0.5)))


def _polish(flats: Flats, evidence: Evidence, rules: Rules) -> Fit:
    """Descend on all that the tree holds, for as long as that is cheap beside the search."""
    _, held, totals, geometry = evidence
    points, weights = np.asarray(geometry.embed(held.points), np.float64), held.weights
    k, j, d = flats.bases.shape
    if (k, j, rules) == (1, 0, Rules(2.0)):
        flats.anchors[:] = geometry.embed(totals.mean[None])
        return flats.refine(points, weights, rules, rounds=0)
    rounds = int(np.clip(1e8 // (len(points) * (k + 8) * (d + 4)), 1, 1000))
    tolerance = 1e-6 if rounds < 1000 else 0.0
    fit = flats.refine(points, weights, rules, rounds, tolerance, smoothing=1e-6)
    if j == 0 and rules.z < 2:
        _snap(flats, points, weights, rules, fit)
    return fit


def _snap(flats: Flats, points: Floats, weights: Floats, rules: Rules, fit: Fit) -> None:
    """Move a median onto its nearest point if that is no worse: descent only creeps up to it."""
    k = len(flats.anchors)
    least = np.full(k, np.inf)
    np.minimum.at(least, fit.labels, fit.squared)
    nearest = np.flatnonzero(fit.squared == least[fit.labels])
    snapped = flats.take(slice(k))
    snapped.anchors[fit.labels[nearest]] = points[nearest]
    squared = snapped.measure(points, fit.labels)
    change = fit.kept * (squared ** (rules.z / 2) - fit.squared ** (rules.z / 2))
    better = sum_by(fit.labels, change, k) <= 0
    flats.anchors[better] = snapped.anchors[better]
    np.copyto(fit.squared, squared, where=better[fit.labels])
    tally(weights, rules, fit)
