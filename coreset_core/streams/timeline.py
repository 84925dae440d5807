"""Time steps, and the coarser spans that old steps are gathered in.

Step s holds the times from s * step up to (s + 1) * step. The newest steps that have points stand
alone. Before them, spans double in length with age, so their number grows only logarithmically.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from coreset_core.arrays import Floats, Ints
from coreset_core.checks import as_numbers
from coreset_core.sample import Sample
from coreset_core.streams.keys import key_bit, recode
from coreset_core.streams.pile import Pile
from coreset_core.streams.tree import Tree
from coreset_core.totals import Totals

STEPS_PER_WINDOW = 60
FINE_STEPS = STEPS_PER_WINDOW + 6  # a window straddles one more, and clocks differ a little
LARGEST_TIME = 1e12  # seconds; with the shortest window, steps still fit an int64


class Times(NamedTuple):
    """One time per row, in epoch seconds, and their range."""

    seconds: Floats
    first: float
    last: float

    @classmethod
    def of(cls, seconds: Floats) -> "Times":
        return cls(seconds, float(seconds.min()), float(seconds.max()))


def as_times(times: ArrayLike, n: int) -> Times:
    checked = Times.of(as_numbers(times, n, "times", copy=None))
    check_interval(checked.first, checked.last)
    return checked


def check_interval(start: float | None, end: float | None) -> None:
    if not all(time is None or abs(time) <= LARGEST_TIME for time in (start, end)):
        raise ValueError(f"times must be epoch seconds within ±{LARGEST_TIME:g}")
    if start is not None and end is not None and start > end:
        raise ValueError("start must not be after end")


def steps_of(times: Floats, step: float) -> Ints:
    return np.floor(times / step).astype(np.int64)


def span_starts(steps: Ints, edge: int) -> Ints:
    """The first step of the span that each step belongs to, when steps from `edge` on stand alone.

    A span of 2^L steps forms once as many again lie between it and the edge. As the edge moves
    on, spans only ever join.
    """
    starts = steps
    for level in range(1, int(max(edge - steps.min(), 0)).bit_length()):
        aligned = steps >> level << level
        starts = np.where(aligned + (2 << level) <= edge, aligned, starts)
    return starts


class Frozen(NamedTuple):
    """A span as it was at one moment."""

    times: tuple[float, float] | None
    totals: Totals
    samples: list[Sample]
    folded: int
    nbytes: int


@dataclass(eq=False)
class Span:
    totals: Totals
    tree: Tree
    times: tuple[float, float] | None = None  # of the first and last point; None if undated
    compacted: int = 0  # rows left by the last compaction
    _frozen: Frozen | None = None

    def touch(self, times: tuple[float, float] | None = None) -> None:
        """Note a change, which brought points from that range of time."""
        self._frozen = None
        if times:
            first, last = self.times or times
            self.times = (min(first, times[0]), max(last, times[1]))

    def absorb(self, other: "Span") -> None:
        self.totals += other.totals
        self.tree.absorb(other.tree)
        self.touch(other.times)

    @property
    def nbytes(self) -> int:
        return self.freeze().nbytes

    def rekeyed(self, codes: dict[int, int]) -> "Span":
        """A copy for another ledger, in which `codes` gives each tracked key's new code."""
        old, tree = self.tree, Tree(self.tree.workshop, self.tree.d)
        tree.set_nodes([recode(node, codes) for node in old.nodes])
        tree.pool, tree.waiting = (
            Pile(recode(piece, codes) for piece in pile.pieces) for pile in (old.pool, old.waiting)
        )
        tree.folded = sum(
            {key_bit(new) for code, new in codes.items() if old.folded & key_bit(code)}
        )
        return Span(self.totals.scaled(), tree, self.times)

    def freeze(self) -> Frozen:
        if self._frozen is None:
            tree = self.tree
            totals, nbytes = self.totals.scaled(), self.totals.nbytes + tree.nbytes
            self._frozen = Frozen(self.times, totals, tree.samples, tree.folded, nbytes)
        return self._frozen
