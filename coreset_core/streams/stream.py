"""A summary of all the points seen so far."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from coreset_core.arrays import Floats
from coreset_core.checks import as_count, as_ids, as_numbers, as_points, as_real, refuse_faults
from coreset_core.geometry import EUCLIDEAN, Geometry
from coreset_core.problems.base import Problem
from coreset_core.problems.metrics import DistanceFunction
from coreset_core.problems.solution import Solution
from coreset_core.recipe import Recipe
from coreset_core.sample import Sample
from coreset_core.storage import records
from coreset_core.streams.pile import Pile
from coreset_core.streams.reading import Coreset, Reading
from coreset_core.streams.summary import Summary
from coreset_core.streams.tree import Tree
from coreset_core.streams.workshop import Workshop
from coreset_core.totals import Totals


class CoresetStream(Summary):
    """A merge-and-reduce tree of B-coresets (Feldman and Langberg, 2011).

    It serves each of its `objectives` for any number of clusters up to `k`, from at most `size`
    weighted input points (200 k by default). Queries may run in several threads at once, but not
    beside `update` or `merge`.

    >>> stream = CoresetStream(k=2, objectives=["k-means"])
    >>> stream.update([[0], [1], [2], [10], [11]])
    >>> stream.solve().centers
    array([[ 1. ],
           [10.5]])
    """

    _KIND = "stream"

    def __init__(
        self,
        k: int = 20,
        objectives: Iterable[str | Problem] = ("k-median",),
        size: int | None = None,
        seed: int = 0,
        geometry: Geometry | str = EUCLIDEAN,
    ) -> None:
        self._recipe = Recipe.of(k, objectives, size, geometry)
        self._workshop = Workshop(self._recipe, seed)
        self._tree, self._totals = Tree(self._workshop, 1), Totals.zero(0)
        self.dimension = None
        self._plain = False  # whether bare points need no check but that of their sums
        self._reading: Reading | None = None

    @property
    def count(self) -> int:
        return self._totals.count

    @property
    def weight(self) -> float:
        return self._totals.weight

    @property
    def mean(self) -> Floats:
        """The exact weighted mean of the values given; empty while there is no weight."""
        return self._totals.mean if self.weight else np.empty(0)

    @property
    def nbytes(self) -> int:
        """The memory held."""
        cached = self._reading.nbytes if self._reading else 0
        return self._totals.nbytes + self._tree.nbytes + cached

    def update(
        self, points: ArrayLike, weights: ArrayLike | None = None, ids: ArrayLike | None = None
    ) -> None:
        """Add (n, d) points. A point of weight zero is counted and has no other effect."""
        if self._plain and weights is None and ids is None:  # small batches feel every call
            array = as_points(points, self.dimension)
            if len(array) and self._totals.add(array, None):
                self._reading = None
                self._tree.add_points(array)
                return
        with self._all_or_nothing():
            self._update(points, weights, ids)

    def _update(self, points: ArrayLike, weights: ArrayLike | None, ids: ArrayLike | None) -> None:
        sample = Sample(as_points(points, self.dimension))
        n, d = sample.points.shape
        totals = self._totals
        if self.dimension is None:
            self._recipe.check_dimension(d)
            totals = Totals.zero(d, self._recipe.factored)
        if ids is not None:
            sample.columns["ids"] = as_ids(ids, n)
        if weights is not None:
            sample.columns["weights"] = weights = as_numbers(weights, n, "weights")
            refuse_faults(sample.points, np.where(weights == 0, 1, weights), self.geometry)
            sample = sample if weights.all() else sample.take(np.flatnonzero(weights))
        elif self._recipe.geometry.kind != "euclidean":
            refuse_faults(sample.points, None, self.geometry)
        if not totals.add(sample.points, sample.columns.get("weights")):
            refuse_faults(sample.points, None, self.geometry)
        totals.count += n - len(sample.points)
        if n and self.dimension is None:
            self._begin(totals)
        if len(sample.points):
            self._tree.add(sample)
        self._reading = None

    def merge(self, other: "CoresetStream") -> None:
        """Add all that `other` has seen. It must serve at least this stream's k and objectives."""
        if not isinstance(other, CoresetStream):
            raise ValueError(f"only a CoresetStream can be merged, not {type(other).__name__}")
        self._require(other)
        if other.dimension is None:
            return
        with self._all_or_nothing():
            if self.dimension is None:
                self._begin(Totals.zero(other.dimension, self._recipe.factored))
            self._totals += other._totals
            self._totals.factor = self._totals.factor if self._recipe.factored else None
            self._tree.absorb(other._tree)
        self._reading = None

    def coreset(self, size: int | None = None) -> Coreset:
        """At most `size` weighted points; by default and at most the stream's own size."""
        return self._read().coreset(
            as_count(self.size if size is None else size, "size", 1, self.size)
        )

    def solve(
        self,
        objective: str | Problem | None = None,
        k: int | None = None,
        outliers: float = 0.0,
        start: Any = None,
    ) -> Any:
        """Solve one of the stream's objectives, by default the first, for up to its own k.

        `outliers` is the share of the weight, the farthest, that is left out of the cost. `start`
        is an earlier solution to search on from, which is quicker. The result is a `Solution`, or
        for those objectives a `RegressionFit` or a `Decomposition`.
        """
        problem = self._recipe.problem(objective)
        if self.dimension:
            problem.check(self.dimension, self.geometry)
        k = as_count(self.k if k is None else k, "k", 1, self.k)
        if not 0 <= outliers < 1:
            raise ValueError(f"outliers must be a share from 0 to below 1, not {outliers!r}")
        rng = np.random.default_rng([self._workshop.seed, k])
        evidence = self._read().evidence(problem.searches)
        answer = problem.solve(evidence, k, float(outliers), start, rng)
        if isinstance(answer, Solution):
            answer.cross_check(evidence.coreset)
        return answer

    def evaluate(
        self, objective: str | Problem, centers: ArrayLike, directions: ArrayLike | None = None
    ) -> Any:
        """Up to k centres, with (k, j, d) directions for flats, as a solution on this stream."""
        problem, points = self._recipe.problem(objective), as_points(centers, self.dimension)
        as_count(len(points), "the number of centres", 1, self.k)
        self._recipe.check_dimension(points.shape[1])
        refuse_faults(points, None, self.geometry)
        spans = None if directions is None else as_real(directions, "directions").astype(float)
        if not self.weight:
            return self.solve(problem)
        return problem.evaluate(self._read().evidence(False), points.astype(np.float64), spans)

    def cost(
        self, objective: str | Problem, centers: ArrayLike, directions: ArrayLike | None = None
    ) -> float:
        """The estimated cost of the caller's centres on all the data."""
        return float(self.evaluate(objective, centers, directions).cost)

    def _record(self, pieces: records.Pieces) -> records.Record:
        summary = records.of_summary(self._totals, self._tree, pieces) if self.dimension else None
        return records.of_workshop(self._workshop) | {"summary": summary}

    @classmethod
    def _of_record(cls, record: records.Record, metric: DistanceFunction | None) -> Self:
        stream = cls._like(records.to_workshop(record, metric))
        if summary := record["summary"]:
            stream._begin(*records.to_summary(summary, stream._workshop))
        return stream

    @classmethod
    def _holding(cls, workshop: Workshop, totals: Totals, samples: list[Sample]) -> "CoresetStream":
        """A stream of these rows as they are. They are reduced only if more points come."""
        stream = cls._like(workshop)
        stream._begin(totals)
        stream._tree.pool = Pile(samples)
        return stream

    def _begin(self, totals: Totals, tree: Tree | None = None) -> None:
        self._totals, self.dimension = totals, len(totals.sums)
        self._tree = tree or Tree(self._workshop, self.dimension)
        self._plain = self._recipe.function is None and self.geometry.kind == "euclidean"

    def _read(self) -> Reading:
        if self._reading is None:
            seed = self._workshop.seed
            self._reading = Reading(self._tree.samples, self._totals.scaled(), self._recipe, seed)
        return self._reading

    def __repr__(self) -> str:
        return f"<CoresetStream: k={self.k}, {', '.join(self.objectives)}, {self.count} points>"
