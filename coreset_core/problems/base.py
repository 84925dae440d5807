"""What an objective must bring to use the reduce, the tree and the streams."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np

from coreset_core.arrays import Floats, Ints, Points
from coreset_core.factor import Factor
from coreset_core.geometry import Geometry
from coreset_core.sample import Sample

if TYPE_CHECKING:
    from coreset_core.totals import Totals


class Guide(Protocol):
    """A bicriteria solution B: more centres than asked for, at a near-optimal cost."""

    def nearest(self, points: Points) -> tuple[Ints, Floats]:
        """Each point's cell and squared distance to it: the nearest, or one about as near."""

    def coordinates(self, points: Points) -> tuple[Points, float]:
        """Up to a dozen columns in which points that are close cost about the same.

        They are in units of distance. The number is the share of the squared distance to B that
        they fail to show.
        """

    @property
    def centers(self) -> Floats:
        """A point of the embedded space for each cell."""


class View(Hashable, Protocol):
    """A way to fit a guide. Objectives whose views are equal share one guide."""

    def fit(
        self, points: Floats, weights: Floats, k: int, powers: tuple[float, ...], seed: int
    ) -> Guide:
        """A guide with at most 2k cells for these few points, good for each power of distance."""


class Evidence(NamedTuple):
    """What a stream knows when it is asked."""

    coreset: Sample  # small enough to search on
    held: Sample  # every row that the tree holds: more accurate, for polishing and measuring
    totals: "Totals"
    geometry: Geometry

    @property
    def factor(self) -> Factor:
        """The exact one if the totals have it, else that of the rows held."""
        points, weights = self.held.points, self.held.weights
        return self.totals.factor or Factor.zero(points.shape[1]).with_points(points, weights)


class Problem(ABC):
    """An objective. Instances are immutable and compare by value."""

    z: float
    kind: ClassVar[str] = "clustering"  # what `solve` returns; else "regression" or "cur"
    single: ClassVar[bool] = False  # it fits one shape to all the points, whatever k is
    searches: ClassVar[bool] = True  # it reads the evidence's coreset, which costs a reduce

    @property
    @abstractmethod
    def name(self) -> str:
        """The text that `parse_objective` turns back into this problem."""

    def usual_size(self, k: int) -> int:
        """Of the coreset, unless the caller chooses."""
        return 4000 if self.single else 200 * k

    @property
    def factored(self) -> bool:
        """Whether the totals should keep the R factor."""
        return False

    @property
    def function(self) -> Callable[[Floats, Floats], Any] | None:
        """The caller's own code, if any. It may fail, and it cannot be saved."""
        return None

    def covers(self, asked: "Problem") -> bool:
        """Whether a summary made for this problem serves that one as well."""
        return asked == self

    @abstractmethod
    def views(self, geometry: Geometry) -> tuple[View, ...]:
        """The guides that it needs. A stream's very first view gives the cells."""

    @abstractmethod
    def check(self, d: int, geometry: Geometry) -> None:
        """Raise ValueError if the problem makes no sense for such points."""

    @abstractmethod
    def solve(
        self, evidence: Evidence, k: int, outliers: float, start: Any, rng: np.random.Generator
    ) -> Any:
        """The answer, with at least `cost` and `estimated_error`. The evidence may have no rows."""

    def evaluate(self, evidence: Evidence, centers: Floats, directions: Floats | None) -> Any:
        """The caller's centres, where they are, as a solution."""
        raise ValueError(f"{self.name} has no centres to evaluate")

    def _require_euclidean(self, geometry: Geometry) -> None:
        if geometry.kind != "euclidean":
            raise ValueError(f"{self.name} does not apply to {geometry.kind} geometry")
