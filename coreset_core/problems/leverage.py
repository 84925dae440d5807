"""The guide for one subspace or one regression: a row matters as much as it can tilt the fit."""

from dataclasses import dataclass

import numpy as np

from coreset_core.arrays import Floats, Ints, Points
from coreset_core.problems.flats import Flats
from coreset_core.problems.guides import FlatView

_MOST_COORDINATES = 12
_ROUNDS = 5
_FARTHEST = 1e30


@dataclass(frozen=True)
class LeverageView:
    """Leverage for distances to any hyperplane, or, given `j`, to any flat of that dimension.

    The second needs only each row's place along one good flat and its distance from it.
    """

    j: int | None = None

    def fit(
        self, points: Floats, weights: Floats, k: int, powers: tuple[float, ...], seed: int
    ) -> "LeverageGuide":
        flat = None
        if self.j is not None and points.shape[1] > max(self.j + 1, _MOST_COORDINATES):
            flat = FlatView(self.j).fit(points, weights, 1, (min(powers[0], 2),), seed).flats
        return LeverageGuide(points, weights, powers[0], flat)


class LeverageGuide:
    """One cell, in a space where the rows spread equally in all directions.

    There a row's length, to the power z, is its Lewis weight: about the largest share of any
    hyperplane's cost that it can have. For z = 2 that is the usual leverage. Units and
    correlations of the fields do not matter, and a direction that was not seen is very long.
    """

    def __init__(self, points: Floats, weights: Floats, z: float, flat: Flats | None) -> None:
        self.centers = np.average(points, 0, weights)[None]
        self._flat = flat
        features, shares = self._features(points), weights / weights.sum()
        exponent = min(z, 3) / 2 - 1  # the iteration converges only below z = 4
        pulls = shares
        for _ in range(_ROUNDS if exponent else 1):
            self._mean = np.average(features, 0, pulls)
            self._axes = _whitening(features - self._mean, pulls / pulls.sum(), self._mean)
            pulls = shares * _leverage(self._whiten(features)) ** exponent

    def nearest(self, points: Points) -> tuple[Ints, Floats]:
        return np.zeros(len(points), np.int64), _leverage(self._whiten(self._features(points)))

    def coordinates(self, points: Points) -> tuple[Points, float]:
        # The last coordinate is what the other columns leave unexplained of the last.
        shown = self._whiten(self._features(points))[:, -_MOST_COORDINATES:]
        return shown, 1 - shown.shape[1] / len(self._axes)

    def _features(self, points: Points) -> Points:
        if self._flat is None:
            return points
        along = (points - self._flat.anchors) @ self._flat.bases[0].T
        squared = self._flat.measure(points, np.zeros(len(points), np.int64))
        return np.column_stack([along, np.sqrt(squared)])

    def _whiten(self, features: Points) -> Floats:
        whitened: Floats = (features - self._mean) @ self._axes
        return np.clip(whitened, -_FARTHEST, _FARTHEST, out=whitened)


def _whitening(centred: Points, shares: Floats, mean: Points) -> Floats:
    """The triangular map to unit covariance, which a slight ridge keeps finite."""
    rows = centred * np.sqrt(shares)[:, None]
    ridge = 1e-6 * np.linalg.norm(rows, axis=0) + 1e-13 * np.abs(mean) + 1e-100
    triangle = np.linalg.qr(np.concatenate([rows / ridge, np.eye(len(ridge))]), mode="r")
    return np.asarray(np.linalg.inv(triangle) / ridge[:, None])


def _leverage(whitened: Floats) -> Floats:
    """The 1 is the intercept's column."""
    return np.asarray(1 + np.einsum("ij,ij->i", whitened, whitened))
