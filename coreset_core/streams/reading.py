"""What queries see of a stream at one moment. It is built on demand and leaves the tree alone."""

import threading
from dataclasses import dataclass

import numpy as np

from coreset_core.arrays import Column, Floats
from coreset_core.problems.base import Evidence
from coreset_core.recipe import Recipe
from coreset_core.sample import Sample, join
from coreset_core.sampling.bicriteria import Bicriteria, survey
from coreset_core.sampling.reduce import reduce
from coreset_core.totals import Totals


@dataclass(frozen=True, eq=False)
class Coreset:
    """Real input points with positive weights that sum to the weight seen."""

    points: Floats
    weights: Floats
    ids: Column | None
    bicriteria: Bicriteria

    def __len__(self) -> int:
        return len(self.points)


class Reading:
    def __init__(self, samples: list[Sample], totals: Totals, recipe: Recipe, seed: int) -> None:
        self._samples = samples or [Sample(np.empty((0, len(totals.sums) or recipe.least_d)))]
        self._totals, self._recipe, self._seed = totals, recipe, seed
        self._lock = threading.Lock()
        self._root: tuple[Sample, Bicriteria] | None = None

    @property
    def nbytes(self) -> int:
        return self._root[0].nbytes if self._root else 0

    def evidence(self, searched: bool) -> Evidence:
        """Unless it will be `searched`, the coreset is not made and is just the rows held."""
        held = join(self._samples)
        root = self._full_size(held)[0] if searched and len(held) > self._recipe.size else held
        return Evidence(root, held, self._totals, self._recipe.geometry)

    def coreset(self, size: int) -> Coreset:
        full = size == self._recipe.size
        sample, cells = self._full_size() if full else self._reduce(join(self._samples), size)
        ids = sample.columns.get("ids")
        return Coreset(
            sample.points.astype(np.float64),
            sample.weights.copy(),
            None if ids is None else ids.copy(),
            Bicriteria(cells.centers.copy(), cells.weights.copy(), cells.labels.copy()),
        )

    def _full_size(self, held: Sample | None = None) -> tuple[Sample, Bicriteria]:
        with self._lock:
            self._root = self._root or self._reduce(held or join(self._samples), self._recipe.size)
            return self._root

    def _reduce(self, held: Sample, size: int) -> tuple[Sample, Bicriteria]:
        recipe, rng, every = self._recipe, np.random.default_rng(self._seed), np.arange(len(held))
        if len(held) > size:
            return reduce(held, size, recipe, rng)
        if not len(held):
            return held, Bicriteria(np.empty(held.points.shape), held.weights, every)
        cells = survey(recipe.geometry.embed(held.points), held.weights, recipe, recipe.k, rng)[0]
        return held, cells.bicriteria(recipe.geometry, every)
