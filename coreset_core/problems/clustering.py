"""The (k, j, z) problem: place k flats of dimension j to minimise distances to the power z."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coreset_core.arrays import Floats, sum_by
from coreset_core.checks import as_count
from coreset_core.geometry import Geometry
from coreset_core.kernels.fitting import Fit, Rules, blank_fit, tally
from coreset_core.kernels.search import search
from coreset_core.problems.base import Evidence, Problem, View
from coreset_core.problems.flats import Flats, orthonormal
from coreset_core.problems.guides import FlatView
from coreset_core.problems.solution import FlatSolution

NAMED_SHAPES = {"k-median": (0, 1.0), "k-means": (0, 2.0), "k-line": (1, 1.0)}


@dataclass(frozen=True)
class Objective(Problem):
    """k flats of dimension `j`, and the weighted sum of distances to the power `z`.

    >>> Objective(j=0, z=2).name
    'k-means'
    """

    j: int = 0
    z: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "j", as_count(self.j, "j", least=0))
        if not 1 <= self.z < np.inf:
            raise ValueError(f"z must be at least 1, not {self.z!r}")
        object.__setattr__(self, "z", float(self.z))

    @property
    def name(self) -> str:
        names = {shape: name for name, shape in NAMED_SHAPES.items()}
        return names.get((self.j, self.z), f"flats:j={self.j}:z={self.z!r}".removesuffix(".0"))

    def views(self, geometry: Geometry) -> tuple[View, ...]:
        # A far point on a line of B looks cheap, so flats need a guide of points as well.
        return (FlatView(), self._view(geometry)) if self.j else (FlatView(),)

    def check(self, d: int, geometry: Geometry) -> None:
        room = d - 1 if geometry.kind == "cosine" else d
        if self.j and self.j >= room:
            raise ValueError(
                f"{self.name} needs more than {d} dimensions: one flat would hold every point"
            )

    def solve(
        self, evidence: Evidence, k: int, outliers: float, start: Any, rng: np.random.Generator
    ) -> FlatSolution:
        coreset, held, totals, geometry = evidence
        view = self._view(geometry)
        radius = 0.0 if self.j else geometry.radius
        rules = Rules(self.z, view.through_origin, radius, outliers * totals.weight)
        points = np.asarray(geometry.embed(coreset.points), np.float64)
        flats, have = Flats.blank(k, view.j, points.shape[1]), 0
        if not len(points):
            nothing = blank_fit(held.weights)
            return FlatSolution(self.z, flats.take(slice(0)), nothing, held, geometry)
        if isinstance(start, FlatSolution) and start.flats.bases.shape[1:] == flats.bases.shape[1:]:
            have = min(k, len(start.flats.anchors))
            flats.anchors[:have], flats.bases[:have] = start.flats.take(slice(have))
        passes = _search_passes(k, view.j, points.shape[1], rules) // (3 if have == k else 1)
        weights, seed = coreset.weights, int(rng.integers(1 << 53))
        _, used = search(points, weights, rules, *flats, have, blank_fit(weights), passes, seed)
        flats = flats.take(slice(used))
        fit = _polish(flats, evidence, rules)
        return FlatSolution(self.z, flats, fit, held, geometry)

    def evaluate(
        self, evidence: Evidence, centers: Floats, directions: Floats | None
    ) -> FlatSolution:
        geometry, (k, d) = evidence.geometry, centers.shape
        directions = np.empty((k, 0, d)) if directions is None else directions
        if directions.shape != (k, self.j, d) or not np.isfinite(directions).all():
            raise ValueError(f"{self.name} needs finite directions of the shape {(k, self.j, d)}")
        anchors = np.asarray(geometry.embed(centers), np.float64)
        spans = geometry.embed_directions(centers, directions)
        if self._view(geometry).through_origin:
            anchors, spans = 0 * anchors, np.concatenate([anchors[:, None], spans], axis=1)
        lengths = np.maximum(np.abs(spans).max(axis=2, keepdims=True), 5e-324)
        if self.j and (np.linalg.matrix_rank(spans / lengths) < spans.shape[1]).any():
            raise ValueError("each flat's directions must be non-zero and independent")
        flats = Flats(anchors, orthonormal(spans / lengths))
        held = evidence.held
        fit = Fit(*flats.nearest(geometry.embed(held.points)), held.weights)
        return FlatSolution(self.z, flats, fit, held, geometry)

    def _view(self, geometry: Geometry) -> FlatView:
        """On a sphere a flat is a great circle or the like: a subspace of one more dimension."""
        return FlatView(self.j + 1, True) if self.j and geometry.radius else FlatView(self.j)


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
