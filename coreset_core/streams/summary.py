"""What a stream and a store have in common: their settings, and how they are saved."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from coreset_core.geometry import Geometry
from coreset_core.problems.metrics import DistanceFunction
from coreset_core.storage import container, records
from coreset_core.streams.workshop import Workshop


class Summary(ABC):
    _KIND: ClassVar[str]
    _workshop: Workshop
    dimension: int | None  # fixed by the first points

    @property
    def k(self) -> int:
        return self._workshop.recipe.k

    @property
    def size(self) -> int:
        return self._workshop.recipe.size

    @property
    def objectives(self) -> tuple[str, ...]:
        return self._workshop.recipe.objectives

    @property
    def geometry(self) -> Geometry:
        return self._workshop.recipe.geometry

    def to_bytes(self) -> bytes:
        """The whole state, versioned and checksummed."""
        return container.pack(self._KIND, self._record(records.of_pile))

    @classmethod
    def from_bytes(cls, data: bytes, metric: DistanceFunction | None = None) -> Self:
        """Bytes hold no code, so a `metric` that is a function must be given again."""
        with container.unpack(data, cls._KIND) as record:
            return cls._of_record(record, metric)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(), self._workshop.recipe.function)

    @abstractmethod
    def _record(self, pieces: records.Pieces) -> records.Record:
        """The state, in values that later changes leave alone."""

    @classmethod
    @abstractmethod
    def _of_record(cls, record: records.Record, metric: DistanceFunction | None) -> Self: ...

    @classmethod
    def _like(cls, workshop: Workshop, **settings: Any) -> Self:
        """An empty summary with the workshop's recipe and random state."""
        recipe = workshop.recipe
        settings |= {"k": recipe.k, "objectives": recipe.problems, "size": recipe.size}
        settings |= {"seed": workshop.seed, "geometry": recipe.geometry}
        summary = cls(**settings)
        summary._workshop.draws = workshop.draws
        return summary

    def _require(self, other: "Summary") -> None:
        """Refuse, by name, what keeps the other's points from serving this summary."""
        self._workshop.recipe.require(other._workshop.recipe)
        if self.dimension and other.dimension and self.dimension != other.dimension:
            raise ValueError(f"the summary has {other.dimension} dimensions, not {self.dimension}")

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Undo a change that the caller's own metric breaks off. Nothing else can fail midway."""
        metric = self._workshop.recipe.function
        before = metric and self._record(lambda pile: pile.pieces)
        try:
            yield
        except BaseException:
            if before:
                self.__dict__ = self._of_record(before, metric).__dict__
            raise
