"""A store's spans of time, kept inside one memory budget."""

import numpy as np

from coreset_core.arrays import Ints
from coreset_core.sample import Sample
from coreset_core.streams.timeline import FINE_STEPS, Span, Times, span_starts, steps_of
from coreset_core.streams.tree import Tree
from coreset_core.streams.workshop import Workshop
from coreset_core.totals import Totals

_OPEN_STEPS = 2
_OPEN_SHARE, _CLOSED_SHARE = 0.15, 0.4  # of the budget: each open step, and all closed spans
_SLACK = 1.5  # how far a closed span may grow before it is compacted again
_SPAN_BYTES = 1500


class History:
    """Spans by their first step. Points without a time, as in a store without windows, are at None.

    The newest steps are open: full trees. Older ones are closed: compacted to one node each.
    """

    def __init__(self, workshop: Workshop, step: float | None, memory: int) -> None:
        self.workshop, self.step, self.memory = workshop, step, memory
        self.spans: dict[int | None, Span] = {}
        self.edge: int | None = None  # steps before it are gathered into longer spans
        self.row_bytes = 1  # of the widest rows seen
        self.share_out()

    def add(self, sample: Sample, times: Times | None) -> None:
        if sample.row_bytes > self.row_bytes:
            self.row_bytes = sample.row_bytes
            self.tidy()
        if times is None or self.step is None:
            self._add(None, sample, None, owned=False)
            return
        extent = times.first, times.last
        first, last = (int(np.floor(time / self.step)) for time in extent)
        if first == last and first in self._open:
            self._add(first, sample, extent, owned=False)
            return
        starts, known = self._span_starts(steps_of(times.seconds, self.step)), len(self.spans)
        for start, part in sample.replacing(times=times.seconds).split(starts):
            own = Times.of(part.columns["times"])
            self._add(start, part.replacing(times=None), (own.first, own.last), owned=True)
        if len(self.spans) > known:
            self.tidy()

    def merge(self, spans: dict[int | None, Span], edge: int | None) -> None:
        self.edge = max((e for e in (self.edge, edge) if e is not None), default=None)
        widths = [sample.row_bytes for span in spans.values() for sample in span.tree.samples]
        self.row_bytes = max([self.row_bytes, *widths])
        self.share_out()
        for start, span in spans.items():
            self._span(start, span.tree.d).absorb(span)
        self.tidy()

    def tidy(self) -> None:
        """Gather old steps into their spans, and bring each span inside its share."""
        if steps := self._steps():
            for step, start in zip(steps, self._span_starts(np.array(steps)).tolist(), strict=True):
                if step != start:
                    span = self.spans.pop(step)
                    self._span(start, span.tree.d).absorb(span)
        self.share_out()
        size = self.workshop.recipe.size
        for start, span in self.spans.items():
            if start not in self._open:
                self._compact(span, min(self._closed_rows, max(span.compacted, size)))
            elif span.tree.rows > self._open_rows:
                span.tree.compact(self._open_rows // 2, 2 * size)
                span.touch()

    def share_out(self) -> None:
        """Work out what each span may hold. This changes no rows."""
        # Rounded up, so that a span or two more does not compact all the others again.
        spans = len(self.spans) // 16 * 16 + 16
        fixed = _SPAN_BYTES + next((span.totals.nbytes for span in self.spans.values()), 0)
        rows = self.memory // self.row_bytes
        self._open: list[int | None] = [None]
        self._open_rows = self._closed_rows = max(rows, 8)
        if self.step is not None:
            rows -= spans * fixed // self.row_bytes
            self._open = [*self._steps()[-_OPEN_STEPS:]]
            self._open_rows = max(int(rows * _OPEN_SHARE), 8)
            self._closed_rows = max(int(rows * _CLOSED_SHARE / spans), 4)
        for span in self.spans.values():
            span.tree.resize(self._open_rows)

    def _compact(self, span: Span, usual: int) -> None:
        if span.tree.rows > _SLACK * usual:
            span.tree.compact(self._closed_rows, self.workshop.recipe.size)
            span.compacted = span.tree.rows
            span.touch()

    def _add(
        self, start: int | None, sample: Sample, extent: tuple[float, float] | None, owned: bool
    ) -> None:
        late = start in self.spans and start not in self._open
        span = self._span(start, sample.points.shape[1])
        span.totals.add(sample.points, sample.columns.get("weights"))
        span.touch(extent)
        span.tree.add(sample, owned)
        if late:
            self._compact(span, self._closed_rows)

    def _span(self, start: int | None, d: int) -> Span:
        if start not in self.spans:
            totals = Totals.zero(d, self.workshop.recipe.factored)
            self.spans[start] = Span(totals, Tree(self.workshop, d, self._open_rows))
        return self.spans[start]

    def _steps(self) -> list[int]:
        return sorted(start for start in self.spans if start is not None)

    def _span_starts(self, steps: Ints) -> Ints:
        """Move the edge up to suit these steps, and say where each belongs."""
        changes = np.flatnonzero(np.diff(steps, prepend=steps[0] - 1))
        distinct = np.union1d(np.array(self._steps(), np.int64), steps[changes])
        if len(distinct) > FINE_STEPS:
            edge = int(distinct[-FINE_STEPS])
            self.edge = edge if self.edge is None else max(self.edge, edge)
        settled = self.edge is None or steps.min() >= self.edge
        return steps if settled else span_starts(steps, self.edge or 0)
