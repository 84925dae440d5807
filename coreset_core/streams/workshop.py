"""What the trees of one summary share: the recipe, the random state and the running time."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from coreset_core.arrays import Ints
from coreset_core.checks import as_count
from coreset_core.recipe import Recipe
from coreset_core.sample import Sample
from coreset_core.sampling.reduce import reduce


@dataclass
class Workshop:
    recipe: Recipe
    seed: int
    draws: int = 0
    thorough: bool = True  # false for the trees of time steps, of which many make one answer
    tracked_keys: Callable[[], Ints] | None = None
    reduces: int = 0
    seconds: float = 0.0

    def __post_init__(self) -> None:
        self.seed = as_count(self.seed, "seed", 0, (1 << 64) - 1)

    def draw(self) -> int:
        """A seed that has not been used before."""
        self.draws += 1
        return (self.seed * 0x2545F4914F6CDD1D + self.draws * 0x632BE59BD9B4E019) % (1 << 62)

    def reduce(self, sample: Sample, size: int, per_key: int) -> Sample:
        if len(sample) <= min(size, per_key):
            return sample
        began, rng = time.perf_counter(), np.random.default_rng(self.draw())
        kept = reduce(sample, size, self.recipe, rng, per_key)[0]
        self.reduces += 1
        self.seconds += time.perf_counter() - began
        return kept
