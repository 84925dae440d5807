"""How many rows each part of a tree may hold."""

from typing import NamedTuple

MOST_NODES, MERGED_AT_ONCE = 6, 4


class Sizing(NamedTuple):
    per_key: int  # rows that a node keeps of one key
    node: int  # rows that a node keeps in all
    pool: int  # rows at which the pool is reduced
    flow: float  # the gate keeps one row for each 1/flow of a key's weight in the nodes
    block: int  # fewer rows than this wait for company before they meet the gate

    @classmethod
    def of(cls, size: int, d: int, keys: int, capacity: int | None, thorough: bool) -> "Sizing":
        # In many dimensions each row costs more and tells less, since distances concentrate.
        thorough = thorough and keys == 1
        lavish = thorough and d <= 100
        per_key, fan = (2 * size, 8) if lavish else (size, 4)
        # Beside the nodes there is the pool, a leaf that overfills it, and what waits.
        node = max(int(capacity / (MOST_NODES + 1.4 * fan + 1)), 8) if capacity else per_key * keys
        usual = min(node, per_key * keys)
        flow = usual / keys * (min(max(18 / d**0.5, 3), 10) if thorough else 2)
        block = min(usual, node // 2 if capacity else node, 4096 if keys == 1 else 1024 * keys)
        return cls(per_key, node, usual * fan, flow, block)
