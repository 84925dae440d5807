"""How many rows each part of a tree may hold."""

from typing import NamedTuple

from coreset_core.recipe import Recipe

MOST_NODES, MERGED_AT_ONCE = 6, 4
_LARGEST_LEAF = 1 << 14  # so that its arrays stay in the cache


class Sizing(NamedTuple):
    per_key: int  # rows that a node keeps of one key
    node: int  # rows that a node keeps in all
    pool: int  # rows at which the pool is reduced
    flow: float  # the gate keeps one row for each 1/flow of a key's weight in the nodes
    block: int  # fewer rows than this wait for company before they meet the gate
    leaf: int  # larger batches meet it in pieces of about this size

    @classmethod
    def of(
        cls, recipe: Recipe, d: int, keys: int, capacity: int | None, thorough: bool
    ) -> "Sizing":
        """The gate's error is at most that of a stratified sample of 4 * `flow` rows."""
        size = recipe.size
        if not thorough or keys > 1:  # the errors of many steps or keys average out
            per_key, fan, flow = size, 3, 0.6
        elif d > 100:  # each row costs more and tells less, since distances concentrate
            per_key, fan, flow = size, 4, 3.0
        else:  # the gate needs fewest rows where its cells are made for one clustering objective
            rows = 9 if len(recipe.problems) == 1 and not recipe.problems[0].single else 14
            per_key, fan, flow = 2 * size, 8, min(max(rows / d**0.5, 2), 9)
        # Beside the nodes there is the pool, a leaf that overfills it, and what waits.
        node = max(int(capacity / (MOST_NODES + 1.5 * fan + 1)), 8) if capacity else per_key * keys
        usual = min(node, per_key * keys)
        block = min(usual, node // 2 if capacity else node, 4096 if keys == 1 else 2048 * keys)
        leaf = min(max(_LARGEST_LEAF, 2 * block), max(usual * fan // 4, node))
        if not thorough:  # a time step is reduced when it closes, so its pools can wait for that
            per_key *= 2 * fan
        return cls(per_key, node, usual * fan, flow * usual / keys, block, leaf)
