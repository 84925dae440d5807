"""Taking back a change that failed halfway, as a caller's metric can make it."""

from collections.abc import Callable

from coreset_core.streams.pile import Pile
from coreset_core.streams.tree import Tree


def remember(tree: Tree) -> Callable[[], Tree]:
    """A function that puts the tree back as it is now. Samples never change, so this is cheap."""
    nodes, pool, waiting = list(tree.nodes), tree.pool.pieces, tree.waiting.pieces
    draws = tree.workshop.draws

    def put_back() -> Tree:
        tree.pool, tree.waiting, tree.workshop.draws = Pile(pool), Pile(waiting), draws
        tree.set_nodes(nodes)
        return tree

    return put_back
