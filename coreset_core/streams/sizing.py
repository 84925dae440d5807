"""How many rows each part of a tree may hold."""

from typing import NamedTuple

MOST_NODES, MERGED_AT_ONCE = 6, 4
_NODES_IN_CAPACITY = 20  # six nodes, a pool of eight, and what waits
TUNE = dict(flow=24, pool=8, node=2)


class Sizing(NamedTuple):
    per_key: int  # rows that a node keeps of one key
    node: int  # rows that a node keeps in all
    pool: int  # rows at which the pool is reduced
    flow: float  # the gate keeps one row for each 1/flow of a key's weight in the nodes
    block: int  # fewer rows than this wait for company before they meet the gate

    @classmethod
    def of(cls, size: int, d: int, keys: int, capacity: int | None, thorough: bool) -> "Sizing":
        # In many dimensions each row costs more and tells less, since distances concentrate.
        effort = min(1.0, (40 / d) ** 0.7) if thorough and keys == 1 else 0.0
        lavish = effort > 0.5
        per_key = TUNE["node"] * size if lavish else size
        node = max(capacity // _NODES_IN_CAPACITY, 16) if capacity else per_key * keys
        usual = min(node, per_key * keys)
        pool = usual * (TUNE["pool"] if lavish else 4)
        flow = usual / keys * max(TUNE["flow"] * effort, 2)
        return cls(per_key, node, pool, flow, min(usual, 4096 if keys == 1 else 1024 * keys))
