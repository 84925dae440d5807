"""The (k, j, z) problem: place k flats of dimension j to minimise distances to the power z."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coreset_core.arrays import Floats
from coreset_core.checks import as_count
from coreset_core.geometry import Geometry
from coreset_core.kernels.fitting import Fit, Rules
from coreset_core.problems.base import Evidence, Problem, View
from coreset_core.problems.flats import Flats, orthonormal
from coreset_core.problems.guides import FlatView
from coreset_core.problems.powers import as_power, power_text
from coreset_core.problems.rescaled import RescaledView, solve_rescaled
from coreset_core.problems.solution import FlatSolution
from coreset_core.problems.solver import solve_flats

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
        object.__setattr__(self, "z", as_power(self.z))

    @property
    def name(self) -> str:
        names = {shape: name for name, shape in NAMED_SHAPES.items()}
        return names.get((self.j, self.z), f"flats:j={self.j}:z={power_text(self.z)}")

    def views(self, geometry: Geometry) -> tuple[View, ...]:
        # A far point on a line of B looks cheap, so flats need a guide of points as well.
        views = (FlatView(), self._view(geometry)) if self.j else (FlatView(),)
        return views if self.z <= 2 else tuple(map(RescaledView, views))

    def check(self, d: int, geometry: Geometry) -> None:
        room = d - 1 if geometry.kind == "cosine" else d
        if self.j and self.j >= room:
            raise ValueError(
                f"{self.name} needs more than {d} dimensions: one flat would hold every point"
            )

    def solve(
        self, evidence: Evidence, k: int, outliers: float, start: Any, rng: np.random.Generator
    ) -> FlatSolution:
        view, geometry = self._view(evidence.geometry), evidence.geometry
        radius = 0.0 if self.j else geometry.radius
        rules = Rules(self.z, view.through_origin, radius, outliers * evidence.totals.weight)
        known = start.flats if isinstance(start, FlatSolution) else None
        return self._searched(evidence, k, view.j, rules, known, rng)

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
        return self._measured(Flats(anchors, orthonormal(spans / lengths)), evidence)

    def _searched(
        self,
        evidence: Evidence,
        k: int,
        j: int,
        rules: Rules,
        start: Flats | None,
        rng: np.random.Generator,
    ) -> FlatSolution:
        solve = solve_rescaled if self.z > 2 and len(evidence.held) else solve_flats
        flats, fit = solve(evidence, k, j, rules, start, rng)
        return FlatSolution(self.z, flats, fit, evidence.held, evidence.geometry)

    def _measured(self, flats: Flats, evidence: Evidence) -> FlatSolution:
        held, geometry = evidence.held, evidence.geometry
        fit = Fit(*flats.nearest(geometry.embed(held.points)), held.weights)
        return FlatSolution(self.z, flats, fit, held, geometry)

    def _view(self, geometry: Geometry) -> FlatView:
        """On a sphere a flat is a great circle or the like: a subspace of one more dimension."""
        return FlatView(self.j + 1, True) if self.j and geometry.radius else FlatView(self.j)
