"""The merge-and-reduce tree.

    batch -> waiting -> gate -> pool -> reduce -> nodes -> reduce the lightest -> nodes

Errors of leaves average out, so the gate thins harder as the stream grows. The careful reduce sees
only a logarithmic number of pools, until a leaf is down to a row or two per cell.
"""

from collections import Counter
from functools import cached_property

import numpy as np

from coreset_core.arrays import Points
from coreset_core.sample import NO_KEY, Sample, join
from coreset_core.sampling.gate import Gate
from coreset_core.streams.keys import fold_keys, key_weights
from coreset_core.streams.pile import Pile
from coreset_core.streams.sizing import MERGED_AT_ONCE, MOST_NODES, Sizing
from coreset_core.streams.workshop import Workshop

_LEAST_THINNING = 1.5


class Tree:
    """Holds at most about 32 times `size` rows for each key, and about `capacity` rows in all.

    Gates and sizes follow from the nodes, so the rows are all that has to be saved.
    """

    def __init__(self, workshop: Workshop, d: int, capacity: int | None = None) -> None:
        self.workshop, self.d, self.capacity = workshop, d, capacity
        self.waiting, self.pool = Pile(), Pile()
        self.folded = 0  # the `key_bit`s of keys that lost rows for want of room
        self.set_nodes([])

    def set_nodes(self, nodes: list[Sample]) -> None:
        self.nodes = nodes
        self._gates: dict[int, Gate] = {}
        vars(self).pop("weights", None)
        vars(self).pop("_sizing", None)

    def resize(self, capacity: int | None) -> None:
        self.capacity = capacity
        vars(self).pop("_sizing", None)

    @cached_property
    def weights(self) -> dict[int, float]:
        """Each key's weight in the nodes."""
        totals: Counter[int] = Counter()
        for keys, weights in map(key_weights, self.nodes):
            totals.update(dict(zip(keys.tolist(), weights.tolist(), strict=True)))
        return dict(totals)

    @cached_property
    def _sizing(self) -> Sizing:
        recipe, keys = self.workshop.recipe, max(len(self.weights), 1)
        return Sizing.of(recipe, self.d, keys, self.capacity, self.workshop.thorough)

    @property
    def samples(self) -> list[Sample]:
        return self.nodes + self.pool.pieces + self.waiting.pieces

    @property
    def rows(self) -> int:
        return sum(map(len, self.nodes)) + self.pool.rows + self.waiting.rows

    @property
    def nbytes(self) -> int:
        return sum(sample.nbytes for sample in self.samples)

    def add(self, sample: Sample, owned: bool = False) -> None:
        """Take rows in. Unless they are `owned`, the points are not kept by reference."""
        rows, block = len(sample.points), self._sizing.block
        if rows < block:
            self.waiting.append(sample if owned else Sample(sample.points.copy(), sample.columns))
            if self.waiting.rows >= 2 * block:
                self._stop_waiting()
            return
        start = 0
        while start < rows:
            largest = self._sizing.leaf
            stop = rows if rows - start < 1.5 * largest else start + largest
            leaf = sample if stop - start == rows else sample.view(start, stop)
            self.pool.append(
                self._leaf(leaf) or (leaf if owned and len(leaf) == rows else leaf.copy())
            )
            self.settle()
            start = stop

    def add_points(self, points: Points) -> None:
        """Like `add`, for rows without side columns, and quicker for a few narrow ones."""
        block = self._sizing.block
        if self.d > 64 or len(points) >= block:
            self.add(Sample(points))
        elif self.waiting.append_points(points) >= 2 * block:
            self._stop_waiting()

    def _stop_waiting(self) -> None:
        waiting, self.waiting = self.waiting, Pile()
        self.add(join(waiting.pieces), owned=True)

    def absorb(self, other: "Tree") -> None:
        """Take in the rows of another tree, or of this one again."""
        pool, waiting = other.pool.pieces, other.waiting.pieces
        self.set_nodes(self.nodes + other.nodes)
        self.folded |= other.folded
        for sample in pool:
            self.pool.append(sample)
        self.settle()
        if waiting:
            self.add(join(waiting), owned=True)

    def settle(self) -> None:
        """Reduce whatever has outgrown its room."""
        sizing, nodes = self._sizing, self.nodes
        if self.pool.rows >= sizing.pool:
            node = self._reduce(self.pool.pieces, sizing.node, sizing.per_key)
            nodes, self.pool = [*nodes, node], Pile()
        while len(nodes) > MOST_NODES:
            nodes = sorted(nodes, key=lambda node: -node.weights.sum())
            lightest = nodes[-MERGED_AT_ONCE:]
            nodes[-MERGED_AT_ONCE:] = [self._reduce(lightest, sizing.node, sizing.per_key)]
        if nodes is not self.nodes:
            self.set_nodes([self._fit(node, sizing) for node in nodes])

    def compact(self, rows: int, per_key: int) -> None:
        """Become a single node."""
        if samples := self.samples:
            node = self._reduce(samples, rows, per_key)
            self.waiting, self.pool = Pile(), Pile()
            self.set_nodes([node])

    def _fit(self, node: Sample, sizing: Sizing) -> Sample:
        """A node that came from a roomier tree, brought down to this one's size."""
        return (
            self._reduce([node], sizing.node, sizing.per_key) if len(node) > sizing.node else node
        )

    def _reduce(self, samples: list[Sample], rows: int, per_key: int) -> Sample:
        merged = join(samples)
        if "keys" in merged.columns and self.workshop.tracked_keys:
            merged, folded = fold_keys(merged, self.workshop.tracked_keys(), rows)
            self.folded |= folded
        return self.workshop.reduce(merged, rows, per_key)

    def _leaf(self, block: Sample) -> Sample | None:
        """The block through its keys' gates, or None where that would not pay."""
        if "keys" not in block.columns:
            return self._thin(NO_KEY, block)
        if not self._pays(max(self.weights.values(), default=0.0), block):
            return None
        parts = block.split(block.columns["keys"])
        return join([self._thin(key, part) or part for key, part in parts])

    def _pays(self, weight: float, block: Sample) -> bool:
        usual = block.columns["weights"].mean() if "weights" in block.columns else 1.0
        enough = len(block) >= min(self._sizing.block, 8 * self.workshop.recipe.k)
        return bool(enough and weight / self._sizing.flow >= _LEAST_THINNING * usual)

    def _thin(self, key: int, block: Sample) -> Sample | None:
        weight = self.weights.get(key, 0.0)
        if not self._pays(weight, block):
            return None
        if key not in self._gates:
            seen = [node.of_key(key) for node in self.nodes]
            rng = np.random.default_rng(self.workshop.seed)
            self._gates[key] = Gate(seen, self.workshop.recipe, rng)
        return self._gates[key].thin(block, weight / self._sizing.flow, self.workshop.draw())
