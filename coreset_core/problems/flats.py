"""A set of flats in the embedded space: points, lines, planes and so on."""

from typing import NamedTuple

import numpy as np

from coreset_core.arrays import Floats, Ints, Points
from coreset_core.kernels.fitting import Fit, Rules, blank_fit, refine
from coreset_core.kernels.nearest import label_rows, measure_rows


class Flats(NamedTuple):
    anchors: Floats  # (k, d), a point on each flat
    bases: Floats  # (k, j, d), orthonormal rows

    @classmethod
    def blank(cls, k: int, j: int, d: int) -> "Flats":
        return cls(np.zeros((k, d)), np.zeros((k, j, d)))

    def take(self, chosen: Ints | slice) -> "Flats":
        return Flats(self.anchors[chosen].copy(), self.bases[chosen].copy())

    def measure(self, points: Points, labels: Ints) -> Floats:
        """The squared distance from each point to the flat that its label names."""
        squared = np.empty(len(points))
        measure_rows(points, self.anchors, self.bases, labels, squared)
        return squared

    def nearest(self, points: Points) -> tuple[Ints, Floats]:
        labels = np.empty(len(points), np.int64)
        label_rows(points, self.anchors, self.bases, labels)
        return labels, self.measure(points, labels)

    def project(self, points: Points, labels: Ints) -> Floats:
        """Each point's foot on the flat that its label names."""
        anchors, bases = self.anchors[labels], self.bases[labels]
        if not bases.size:
            return anchors
        along = np.einsum("nd,njd->nj", points - anchors, bases)
        feet: Floats = anchors + np.einsum("nj,njd->nd", along, bases)
        return feet

    def refine(
        self,
        points: Points,
        weights: Floats,
        rules: Rules,
        rounds: int,
        tolerance: float = 0.0,
        smoothing: float = 0.02,
        known: Fit | None = None,
    ) -> Fit:
        """Move the flats downhill, in place; returns how they then serve the points."""
        fit, fresh = known or blank_fit(weights), known is not None
        refine(points, weights, rules, *self, fit, fresh, rounds, tolerance, np.inf, 1.0, smoothing)
        return fit


def orthonormal(vectors: Floats) -> Floats:
    """Orthonormal rows with the same span and sense as each stack of rows in (k, j, d)."""
    if vectors.size == 0:
        return np.ascontiguousarray(vectors)
    q, r = np.linalg.qr(vectors.swapaxes(1, 2))
    signs = np.where(np.diagonal(r, axis1=1, axis2=2) < 0, -1.0, 1.0)
    return np.ascontiguousarray(q.swapaxes(1, 2) * signs[:, :, None])
