"""The settings that decide what a summary can answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from coreset_core.checks import as_count
from coreset_core.geometry import Geometry
from coreset_core.problems.base import Problem, View
from coreset_core.problems.metrics import DistanceFunction
from coreset_core.problems.names import parse_objective


@dataclass(frozen=True)
class Recipe:
    k: int
    problems: tuple[Problem, ...]
    size: int
    geometry: Geometry

    @classmethod
    def of(
        cls, k: int, objectives: Iterable[str | Problem], size: int | None, geometry: Geometry | str
    ) -> "Recipe":
        """From a caller's arguments, which it checks."""
        k = as_count(k, "k")
        listed = [objectives] if isinstance(objectives, str | Problem) else objectives
        problems = tuple(dict.fromkeys(map(parse_objective, listed)))
        if not problems:
            raise ValueError("objectives must name at least one objective")
        if len({problem.function for problem in problems} - {None}) > 1:
            raise ValueError("a stream takes only one metric that is a function")
        usual = max(k, *(problem.usual_size(k) for problem in problems))
        size = as_count(usual if size is None else size, "size", least=k)
        if not isinstance(geometry, Geometry):
            geometry = Geometry(geometry)  # type: ignore[arg-type]
        return cls(k, problems, size, geometry)

    @property
    def objectives(self) -> tuple[str, ...]:
        return tuple(problem.name for problem in self.problems)

    @property
    def least_d(self) -> int:
        """The width of an answer that has no points yet."""
        return 2 if self.geometry.kind == "geo" else len(self.geometry.scales or ())

    @cached_property
    def factored(self) -> bool:
        return any(problem.factored for problem in self.problems)

    @cached_property
    def function(self) -> DistanceFunction | None:
        """The caller's metric, if there is one."""
        return next((p.function for p in self.problems if p.function is not None), None)

    @cached_property
    def powers(self) -> dict[View, tuple[float, ...]]:
        """Each view that the objectives need, with the powers of distance asked of it."""
        found: dict[View, set[float]] = {}
        for problem in sorted(self.problems, key=lambda p: p.single):  # clusters give the cells
            for view in problem.views(self.geometry):
                found.setdefault(view, set()).add(problem.z)
        return {view: tuple(sorted(powers)) for view, powers in found.items()}

    def check_dimension(self, d: int) -> None:
        self.geometry.check_dimension(d)
        for problem in self.problems:
            problem.check(d, self.geometry)

    def problem(self, objective: str | Problem | None) -> Problem:
        """The problem of that name, if the summary serves it; by default its first."""
        asked = self.problems[0] if objective is None else parse_objective(objective, self.function)
        if not self._covers(asked):
            own = ", ".join(self.objectives)
            raise ValueError(f"the stream was built for {own}, not {self._tell(asked)}")
        return asked

    def require(self, other: "Recipe") -> None:
        """Refuse, by name, whatever keeps a summary made with `other` from serving this recipe."""
        if other.geometry != self.geometry:
            raise ValueError(f"the summary has {other.geometry}, not {self.geometry}")
        if other.k < self.k:
            raise ValueError(f"the summary was built for k up to {other.k}, not {self.k}")
        if missing := [other._tell(p) for p in self.problems if not other._covers(p)]:
            raise ValueError(f"the summary was not built for the objective {', '.join(missing)}")

    def _covers(self, asked: Problem) -> bool:
        return any(problem.covers(asked) for problem in self.problems)

    def _tell(self, asked: Problem) -> str:
        return asked.name + " with another function" * (asked.name in self.objectives)
