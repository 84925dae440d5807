"""Outliers, for the solvers that are not kernels."""

import numpy as np

from coreset_core.arrays import Floats
from coreset_core.kernels.fitting import Fit, Rules, tally


def trim(squared: Floats, weights: Floats, ignored: float) -> Floats:
    """The weights, less the `ignored` weight that has the largest squared distances."""
    if not ignored:
        return weights
    fit = Fit(np.zeros(len(weights), np.int64), squared, weights.copy())
    tally(weights, Rules(2.0, ignored=ignored), fit)
    return fit.kept
