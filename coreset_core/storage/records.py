"""The fields that are saved of each part of a summary, and the checks made on reading them."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from coreset_core.checks import LARGEST_VALUE, as_count, refuse_faults
from coreset_core.factor import Factor
from coreset_core.geometry import Geometry
from coreset_core.problems.metrics import DistanceFunction
from coreset_core.problems.names import parse_objective
from coreset_core.recipe import Recipe
from coreset_core.sample import Sample, join
from coreset_core.streams.history import History
from coreset_core.streams.keys import LOSS_SLOTS, Entry, Ledger
from coreset_core.streams.pile import Pile
from coreset_core.streams.timeline import LARGEST_TIME, Span
from coreset_core.streams.tree import Tree
from coreset_core.streams.workshop import Workshop
from coreset_core.totals import Totals

Record: TypeAlias = dict[str, Any]
Pieces: TypeAlias = Callable[[Pile], list[Sample]]
_LARGEST = 1 << 62


def of_workshop(workshop: Workshop) -> Record:
    recipe = workshop.recipe
    return {
        "k": recipe.k,
        "objectives": recipe.objectives,
        "size": recipe.size,
        "geometry": [recipe.geometry.kind, recipe.geometry.scales],
        "seed": workshop.seed,
        "draws": workshop.draws,
    }


def to_workshop(record: Record, metric: DistanceFunction | None = None) -> Workshop:
    problems = [parse_objective(name, metric) for name in record["objectives"]]
    recipe = Recipe.of(record["k"], problems, record["size"], Geometry(*record["geometry"]))
    return Workshop(recipe, record["seed"], as_count(record["draws"], "draws", 0))


def of_pile(pile: Pile) -> list[Sample]:
    """In one piece, so that the bytes do not depend on how the rows arrived."""
    return [join(pile.pieces)] if pile.rows else []


def of_summary(totals: Totals, tree: Tree, pieces: Pieces = of_pile) -> Record:
    return {
        "count": totals.count,
        "weight": totals.weight,
        "sums": totals.sums.copy(),
        "nodes": list(tree.nodes),
        "pool": pieces(tree.pool),
        "waiting": pieces(tree.waiting),
    } | ({"factor": list(totals.factor)} if totals.factor else {})


def to_summary(record: Record, workshop: Workshop) -> tuple[Totals, Tree]:
    sums, count = record["sums"], as_count(record["count"], "count", 0, _LARGEST)
    totals, (d,) = Totals(sums.astype(np.float64), count, float(record["weight"])), sums.shape
    workshop.recipe.check_dimension(as_count(d, "the dimension"))
    tree = Tree(workshop, d)
    tree.set_nodes(list(record["nodes"]))
    tree.pool, tree.waiting = Pile(record["pool"]), Pile(record["waiting"])
    for sample in tree.samples:
        if sample.name is None or sample.points.shape[1] != d:  # a named part has been checked
            check_sample(sample, workshop.recipe, d)
    held = sum(float(sample.weights.sum()) for sample in tree.samples)
    _expect(np.isclose(held, totals.weight, 1e-6, 0), "its totals")
    _expect((np.abs(totals.sums) <= 2 * LARGEST_VALUE * held).all(), "its totals")
    if "factor" in record:
        totals.factor = _to_factor(record["factor"], totals)
    return totals, tree


def _to_factor(arrays: list[Any], totals: Totals) -> Factor:
    factor, d = Factor(*(array.astype(np.float64) for array in arrays)), len(totals.sums)
    _expect((factor.origin.shape, factor.triangle.shape) == ((d,), (d + 1, d + 1)), "its totals")
    _expect((np.abs(factor.origin) <= 2 * LARGEST_VALUE).all(), "its totals")
    _expect((np.abs(factor.triangle) <= 4 * LARGEST_VALUE * totals.weight**0.5).all(), "its totals")
    _expect(np.isclose(factor.weight, totals.weight, 1e-6, 0), "its totals")
    return factor


def check_sample(sample: Sample, recipe: Recipe, d: int) -> None:
    _expect(sample.points.shape[1] == d, "its dimensions")
    recipe.check_dimension(d)
    refuse_faults(sample.points, None, recipe.geometry)


def of_ledger(ledger: Ledger) -> Record:
    entries = ledger.entries.values()
    return {
        "names": list(ledger.entries),
        "numbers": np.array([(entry.code, entry.count) for entry in entries], np.int64),
        "times": np.array([(entry.seen, entry.lost_until) for entry in entries], np.float64),
        "next_code": ledger.next_code,
        "losses": None if ledger.losses is None else ledger.losses.copy(),
    }


def fill_ledger(ledger: Ledger, record: Record) -> None:
    ledger.next_code = as_count(record["next_code"], "next_code", 0, _LARGEST)
    ledger.losses = record["losses"]
    _expect(ledger.losses is None or ledger.losses.shape == (LOSS_SLOTS,), "its lost keys")
    columns = record["names"], record["numbers"].tolist(), record["times"].tolist()
    for name, (code, count), (seen, lost_until) in zip(*columns, strict=True):
        ledger.entries[str(name)] = Entry(int(code), int(count), float(seen), float(lost_until))


def of_history(history: History, pieces: Pieces) -> Record:
    spans = [
        of_summary(span.totals, span.tree, pieces)
        | {"start": start, "times": span.times, "compacted": span.compacted}
        | {"folded": format(span.tree.folded, "x")}
        for start, span in history.spans.items()
    ]
    return {"edge": history.edge, "row_bytes": history.row_bytes, "spans": spans}


def fill_history(history: History, record: Record) -> int | None:
    """Returns the dimension, if there are points."""
    history.edge = _step(record["edge"])
    history.row_bytes = as_count(record["row_bytes"], "row_bytes")
    for saved in record["spans"]:
        span = Span(*to_summary(saved, history.workshop))
        span.compacted = as_count(saved["compacted"], "compacted", 0)
        span.tree.folded = int(saved["folded"], 16)
        if (start := _step(saved["start"])) is not None:
            first, last = span.times = (float(saved["times"][0]), float(saved["times"][1]))
            _expect(bool(history.step) and -LARGEST_TIME <= first <= last <= LARGEST_TIME, "times")
        history.spans[start] = span
    history.share_out()
    dimensions = {span.tree.d for span in history.spans.values()}
    _expect(len(dimensions) <= 1, "its dimensions")
    return next(iter(dimensions), None)


def _step(value: Any) -> int | None:
    return None if value is None else as_count(value, "a time step", -_LARGEST, _LARGEST)


def _expect(holds: bool | np.bool_, what: str) -> None:
    if not holds:
        raise ValueError(f"the saved summary is damaged: {what} make no sense")
