"""What a stream knows exactly, beside its sample."""

from dataclasses import dataclass

import numpy as np

from coreset_core.arrays import Floats, Points
from coreset_core.checks import LARGEST_VALUE
from coreset_core.kernels.columns import add_sums


@dataclass(slots=True, eq=False)
class Totals:
    """Count, weight and weighted column sums, in the user's coordinates."""

    sums: Floats
    count: int = 0
    weight: float = 0.0

    @classmethod
    def zero(cls, d: int) -> "Totals":
        return cls(np.zeros(d))

    @property
    def mean(self) -> Floats:
        return self.sums / self.weight

    @property
    def nbytes(self) -> int:
        return self.sums.nbytes

    def add(self, points: Points, weights: Floats | None) -> bool:
        """Add the rows and return True, or, if an unweighted row has a bad value, do neither."""
        if weights is None:
            if not add_sums(points, LARGEST_VALUE, self.sums):
                return False
            self.weight += len(points)
        else:
            self.sums += np.einsum("i,ij->j", weights, points)
            self.weight += float(weights.sum())
        self.count += len(points)
        return True

    def scaled(self, factor: float = 1.0) -> "Totals":
        """A copy, with every weight multiplied by `factor`."""
        return Totals(self.sums * factor, self.count, self.weight * factor)

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(self.sums + other.sums, self.count + other.count, self.weight + other.weight)
