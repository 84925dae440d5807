"""A summary that can be asked about one key, a stretch of time, or both."""

import copy
import math
from collections.abc import Callable, Iterable
from typing import Any, Self

from numpy.typing import ArrayLike

from coreset_core.checks import (
    as_count,
    as_duration,
    as_ids,
    as_numbers,
    as_points,
    refuse_faults,
)
from coreset_core.geometry import EUCLIDEAN, Geometry
from coreset_core.problems.base import Problem
from coreset_core.problems.metrics import DistanceFunction
from coreset_core.recipe import Recipe
from coreset_core.sample import Sample
from coreset_core.storage import container, records
from coreset_core.storage.snapshot import Shelf, Snapshot
from coreset_core.streams.history import History
from coreset_core.streams.keys import Keys, Ledger, as_keys
from coreset_core.streams.selection import Selection, Source
from coreset_core.streams.stream import CoresetStream
from coreset_core.streams.summary import Summary
from coreset_core.streams.timeline import STEPS_PER_WINDOW, Span, as_times, check_interval
from coreset_core.streams.workshop import Workshop

DEFAULT_MEMORY = 512 << 20


class CoresetStore(Summary):
    """Coreset trees for each time step and key, inside a budget of `memory` bytes.

    Steps are 1/60 of `window`, and older history is kept coarser. Up to `max_keys` keys are
    tracked, each until it has been idle for `key_expiry`; other points still count in the total.
    Durations are in seconds. A store is not thread-safe, but its selections and snapshots are.

    >>> store = CoresetStore(k=1, objectives=["k-means"], window=60)
    >>> store.update([[1], [5], [9]], times=[0, 100, 101], keys=["a", "a", "b"])
    >>> store.select(start=90).stream().solve().centers
    array([[7.]])
    >>> store.select(key="a").count
    2
    """

    _KIND = "store"

    def __init__(
        self,
        k: int = 20,
        objectives: Iterable[str | Problem] = ("k-median",),
        size: int | None = None,
        seed: int = 0,
        geometry: Geometry | str = EUCLIDEAN,
        window: float | None = None,
        max_keys: int = 1000,
        key_expiry: float | None = None,
        memory: int = DEFAULT_MEMORY,
    ) -> None:
        self.window = as_duration(window, "window")
        self.key_expiry = as_duration(key_expiry, "key_expiry")
        self.newest: float | None = None
        self.dimension = None
        self._ledger = Ledger(as_count(max_keys, "max_keys", least=0))
        self._workshop = Workshop(Recipe.of(k, objectives, size, geometry), seed)
        self._workshop.thorough = window is None
        self._workshop.tracked_keys = self._ledger.codes
        step = self.window / STEPS_PER_WINDOW if self.window else None
        self._history = History(self._workshop, step, as_count(memory, "memory"))
        self._shelf: Shelf | None = None

    @property
    def count(self) -> int:
        return sum(span.totals.count for span in self._history.spans.values())

    @property
    def weight(self) -> float:
        return math.fsum(span.totals.weight for span in self._history.spans.values())

    @property
    def rows(self) -> int:
        return sum(span.tree.rows for span in self._history.spans.values())

    @property
    def nbytes(self) -> int:
        return sum(span.nbytes for span in self._history.spans.values())

    @property
    def reduces(self) -> int:
        return self._workshop.reduces

    @property
    def reduce_seconds(self) -> float:
        return self._workshop.seconds

    @property
    def memory(self) -> int:
        return self._history.memory

    @memory.setter
    def memory(self, memory: int) -> None:
        if as_count(memory, "memory") != self._history.memory:
            self._history.memory = memory
            self._history.tidy()

    def keys(self) -> dict[str, int]:
        """The tracked keys, each with the number of its points."""
        return {name: entry.count for name, entry in self._ledger.entries.items()}

    def update(
        self,
        points: ArrayLike,
        weights: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        times: ArrayLike | None = None,
        keys: Keys | ArrayLike | None = None,
    ) -> None:
        """Add (n, d) points. `times` are epoch seconds, in any order; weights are positive."""
        self._refuse_digest()
        sample, recipe = Sample(as_points(points, self.dimension)), self._workshop.recipe
        n, d = sample.points.shape
        if n == 0:
            return
        if self.dimension is None:
            recipe.check_dimension(d)
        if weights is not None:
            sample.columns["weights"] = as_numbers(weights, n, "weights")
        if ids is not None:
            sample.columns["ids"] = as_ids(ids, n)
        refuse_faults(sample.points, sample.columns.get("weights"), recipe.geometry)
        keys = None if keys is None else as_keys(keys, n)
        if times is None and (self.window or self.key_expiry):
            raise ValueError("a store with a window or a key expiry needs times")
        dated = None if times is None else as_times(times, n)
        with self._all_or_nothing():
            self.dimension, self._shelf = d, None
            self._advance(dated and dated.last)
            if keys is not None:
                sample.columns["keys"] = self._ledger.admit(keys, dated.last if dated else math.inf)
            self._history.add(sample, dated)

    def select(
        self,
        key: str | int | None = None,
        start: float | None = None,
        end: float | None = None,
        half_life: float | None = None,
    ) -> Selection:
        """The points of one key, or of all, from `start` to `end`, rounded outwards to whole steps.

        With `half_life`, weights halve with each such stretch of age at `end`.
        """
        if self.window is None and (start, end, half_life) != (None, None, None):
            raise ValueError("this summary keeps no times, since it has no window")
        check_interval(start, end)
        name = None if key is None else str(key)
        entry = None if name is None else self._ledger.entries.get(name)
        source = Source(
            [span.freeze() for span in self._history.spans.values()],
            entry.code if entry else None,
            -math.inf if name is None else self._ledger.lost_until(name),
        )
        half_life, workshop = as_duration(half_life, "half_life"), self._workshop
        return Selection(
            workshop.recipe,
            workshop.seed,
            self._history.step,
            name,
            (start, end),
            half_life,
            (source,),
        )

    def adapt(self, **settings: Any) -> None:
        """Go on with other settings of the constructor, if the history can serve them."""
        recipe = self._workshop.recipe
        present: dict[str, Any] = self._settings() | {"k": recipe.k, "size": recipe.size}
        present |= {"objectives": recipe.problems, "geometry": recipe.geometry}
        wanted = CoresetStore(**present | settings)
        wanted._require(self)
        wanted._require_window(self)
        self._workshop.recipe, self.key_expiry = wanted._workshop.recipe, wanted.key_expiry
        self._ledger.limit, self._history.memory = wanted._ledger.limit, wanted.memory
        self._ledger.expire(-math.inf)
        for span in self._history.spans.values():
            span.tree.set_nodes(span.tree.nodes)
        self._history.tidy()

    def merge(self, other: "CoresetStore | CoresetStream") -> None:
        """Add all that `other` has seen. Points without times show only in all-time answers."""
        self._refuse_digest()
        if isinstance(other, CoresetStream):
            other = self._of_stream(other)
        self._require(other)
        if other.window:
            self._require_window(other)
        with self._all_or_nothing():
            self.dimension = self.dimension or other.dimension
            self._advance(other.newest)
            codes = self._ledger.merge(copy.deepcopy(other._ledger))
            spans = {start: span.rekeyed(codes) for start, span in other._history.spans.items()}
            self._history.merge(spans, other._history.edge)

    def snapshot(self) -> Snapshot:
        """The state as a head and named parts, of which most were in the last snapshot too."""
        return Snapshot(self._record(lambda pile: pile.pack()))

    @classmethod
    def restore(
        cls,
        head: bytes,
        fetch: Callable[[str], bytes],
        previous: "CoresetStore | None" = None,
        digest: bool = False,
    ) -> "CoresetStore":
        """Open a snapshot. Parts that an earlier restore, `previous`, holds are not fetched again.

        A digest keeps fewer rows of each part. It answers queries and cannot be changed or saved.
        """
        shelf = Shelf(head, fetch, previous._shelf if previous else None, digest)
        with container.unpack(head, "head", shelf.parts) as record:
            store = cls._of_record(record, None)
        store._shelf = shelf
        return store

    def _advance(self, time: float | None) -> None:
        if time is None or (self.newest is not None and time <= self.newest):
            return
        before, self.newest = self.newest, time
        if self.key_expiry and before is not None:
            tick = self.key_expiry / 16  # looking at every key for every batch would be slow
            if time // tick > before // tick:
                self._ledger.expire(time - self.key_expiry)

    def _require_window(self, other: "CoresetStore") -> None:
        if other.window != self.window:
            theirs, ours = (f"{s.window:g} s" if s.window else "none" for s in (other, self))
            raise ValueError(f"the summary's window is {theirs}, not {ours}")

    def _refuse_digest(self) -> None:
        if self._shelf and self._shelf.digest:
            raise ValueError("a digest is read-only")

    def _settings(self) -> dict[str, Any]:
        limits = {"max_keys": self._ledger.limit, "memory": self.memory}
        return limits | {"window": self.window, "key_expiry": self.key_expiry}

    def _record(self, pieces: records.Pieces) -> records.Record:
        self._refuse_digest()
        return records.of_workshop(self._workshop) | {
            "settings": self._settings(),
            "newest": self.newest,
            "ledger": records.of_ledger(self._ledger),
            "history": records.of_history(self._history, pieces),
        }

    @classmethod
    def _of_record(cls, record: records.Record, metric: DistanceFunction | None) -> Self:
        store = cls._like(records.to_workshop(record, metric), **record["settings"])
        store.newest = None if record["newest"] is None else float(record["newest"])
        records.fill_ledger(store._ledger, record["ledger"])
        store.dimension = records.fill_history(store._history, record["history"])
        return store

    @classmethod
    def _of_stream(cls, stream: CoresetStream) -> "CoresetStore":
        store = cls._like(stream._workshop)
        if stream.dimension:
            store.dimension = stream.dimension
            store._history.spans[None] = Span(stream._totals, stream._tree)
        return store
