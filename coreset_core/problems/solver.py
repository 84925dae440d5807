"""The one solver: local search on the coreset, then descent on all that the tree holds."""

import numpy as np

from coreset_core.arrays import Floats, Points, sum_by
from coreset_core.geometry import EUCLIDEAN
from coreset_core.kernels.fitting import Fit, Rules, blank_fit, tally
from coreset_core.kernels.search import search
from coreset_core.problems.base import Evidence
from coreset_core.problems.flats import Flats
from coreset_core.problems.guides import FlatView
from coreset_core.sample import Sample
from coreset_core.sampling.bicriteria import Focus
from coreset_core.sampling.reduce import reduce

_DRAFT_ROWS, _DRAFT_ROWS_PER_FLAT = 500, 50
_MOST_WORK = 1.2e10  # differences taken in one search: about a second and a half


def solve_flats(
    evidence: Evidence, k: int, j: int, rules: Rules, start: Flats | None, rng: np.random.Generator
) -> tuple[Flats, Fit]:
    """Up to k flats of the embedded space, and how they serve the rows held."""
    points = np.asarray(evidence.geometry.embed(evidence.coreset.points), np.float64)
    coreset, d = Sample(points, {"weights": evidence.coreset.weights}), points.shape[1]
    flats, have = Flats.blank(k, j, d), 0
    if not len(points):
        return flats.take(slice(0)), blank_fit(coreset.weights)
    if start is not None and start.bases.shape[1:] == (j, d):
        have = min(k, len(start.anchors))
        flats.anchors[:have], flats.bases[:have] = start.take(slice(have))
    work = _search_passes(len(coreset), k, j, d, rules) * len(coreset) // (3 if have == k else 1)
    stages = [(coreset, 1.0)]
    draft_size = max(_DRAFT_ROWS, _DRAFT_ROWS_PER_FLAT * k * (1 + j))
    if len(coreset) > 2 * draft_size:  # basins are found as well on fewer points
        views = (FlatView(), FlatView(j, rules.through_origin)) if j else (FlatView(),)
        focus = Focus(k, dict.fromkeys(views, (rules.z,)), EUCLIDEAN)
        stages = [(reduce(coreset, draft_size, focus, rng)[0], 0.75), (coreset, 0.25)]
    for sample, share in stages:
        weights, passes = sample.weights, int(share * work / len(sample))
        fit, seed = blank_fit(weights), int(rng.integers(1 << 53))
        have = search(
            np.asarray(sample.points, np.float64), weights, rules, *flats, have, fit, passes, seed
        )[1]
    flats = flats.take(slice(have))
    return flats, _polish(flats, evidence, rules)


def _search_passes(n: int, k: int, j: int, d: int, rules: Rules) -> int:
    """How many passes over the coreset the local search may spend."""
    if k == 1 and j == 0 and not rules.ignored:
        return 30  # convex: descent alone finds the optimum
    passes = 1100 / j**0.5 if j else 500 if rules.z == 2 else 900
    affordable = _MOST_WORK / (n * k * (d + 8) * (1 + j))
    return int(max(min(passes * np.clip(7 / d, 0.2, 1), affordable), 8))


def _polish(flats: Flats, evidence: Evidence, rules: Rules) -> Fit:
    """Descend on all that the tree holds, for as long as that is cheap beside the search."""
    _, held, totals, geometry = evidence
    points, weights = geometry.embed(held.points), held.weights
    k, j, d = flats.bases.shape
    if (k, j, rules) == (1, 0, Rules(2.0)):
        flats.anchors[:] = geometry.embed(totals.mean[None])
        return flats.refine(points, weights, rules, rounds=0)
    rounds = int(np.clip(7e7 // (len(points) * (k + 8) * (d + 4) * (1 + j)), 1, 1000))
    tolerance = 1e-6 if rounds < 1000 else 0.0
    smoothing = 3e-3 if j else 1e-6  # with less, a line bounces between points and rounding decides
    fit = flats.refine(points, weights, rules, rounds, tolerance, smoothing=smoothing)
    if j == 0 and rules.z < 2:
        _snap(flats, points, weights, rules, fit)
    return fit


def _snap(flats: Flats, points: Points, weights: Floats, rules: Rules, fit: Fit) -> None:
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
