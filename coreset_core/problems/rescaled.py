"""Flats for z > 2: fitted in units in which such powers neither overflow nor vanish."""

import math
from dataclasses import dataclass

import numpy as np

from coreset_core.arrays import Floats, Points
from coreset_core.geometry import EUCLIDEAN
from coreset_core.kernels.fitting import Fit, Rules
from coreset_core.problems.base import Evidence
from coreset_core.problems.flats import Flats
from coreset_core.problems.guides import FlatGuide, FlatView
from coreset_core.problems.solver import solve_flats
from coreset_core.sample import Sample


@dataclass(frozen=True)
class RescaledView:
    view: FlatView

    def fit(
        self, points: Floats, weights: Floats, k: int, powers: tuple[float, ...], seed: int
    ) -> FlatGuide:
        scale = _scale(points, max(powers), self.view.through_origin)
        anchors, bases = self.view.fit(points * scale, weights, k, powers, seed).flats
        flats = Flats(anchors / scale, bases)
        return FlatGuide(flats, points, Fit(*flats.nearest(points), weights), powers)


def solve_rescaled(
    evidence: Evidence, k: int, j: int, rules: Rules, start: Flats | None, rng: np.random.Generator
) -> tuple[Flats, Fit]:
    """Like `solve_flats`, for evidence that has rows."""
    coreset, held, totals, geometry = evidence
    few, many = (np.asarray(geometry.embed(rows.points), np.float64) for rows in (coreset, held))
    scale = _scale(many, rules.z, rules.through_origin)
    coreset, held = Sample(few * scale, coreset.columns), Sample(many * scale, held.columns)
    rules = rules._replace(radius=rules.radius * scale)
    start = start and Flats(start.anchors * scale, start.bases)
    flats, fit = solve_flats(Evidence(coreset, held, totals, EUCLIDEAN), k, j, rules, start, rng)
    return Flats(flats.anchors / scale, flats.bases), fit._replace(squared=fit.squared / scale**2)


def _scale(points: Points, z: float, through_origin: bool) -> float:
    """A power of two that puts the longest distance, to the power z, at 1e200 or a little less."""
    reach = np.abs(points).max(axis=0) if through_origin else np.ptp(points, axis=0)
    longest = float(np.linalg.norm(reach))
    wanted = math.log2(1e200) / max(z, 4) - math.log2(longest) if longest else 0
    return float(2.0 ** min(math.floor(wanted), 200))
