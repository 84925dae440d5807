"""The settings that decide what a summary can answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from coreset_core.checks import as_count
from coreset_core.geometry import Geometry
from coreset_core.problems.base import Problem, View
from coreset_core.problems.names import parse_objective

POINTS_PER_CLUSTER = 200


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
        size = as_count(POINTS_PER_CLUSTER * k if size is None else size, "size", least=k)
        listed = [objectives] if isinstance(objectives, str | Problem) else objectives
        problems = tuple(dict.fromkeys(map(parse_objective, listed)))
        if not problems:
            raise ValueError("objectives must name at least one objective")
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
    def powers(self) -> dict[View, tuple[float, ...]]:
        """Each view that the objectives need, with the powers of distance asked of it."""
        found: dict[View, set[float]] = {}
        for problem in self.problems:
            for view in problem.views(self.geometry):
                found.setdefault(view, set()).add(problem.z)
        return {view: tuple(sorted(powers)) for view, powers in found.items()}

    def check_dimension(self, d: int) -> None:
        self.geometry.check_dimension(d)
        for problem in self.problems:
            problem.check(d, self.geometry)

    def problem(self, objective: str | Problem | None) -> Problem:
        """The stream's own problem of that name; by default its first."""
        name = self.problems[0].name if objective is None else parse_objective(objective).name
        if name not in self.objectives:
            raise ValueError(f"the stream was built for {', '.join(self.objectives)}, not {name}")
        return self.problems[self.objectives.index(name)]

    def require(self, other: "Recipe") -> None:
        """Refuse, by name, whatever keeps a summary made with `other` from serving this recipe."""
        if other.geometry != self.geometry:
            raise ValueError(f"the summary has {other.geometry}, not {self.geometry}")
        if other.k < self.k:
            raise ValueError(f"the summary was built for k up to {other.k}, not {self.k}")
        if missing := [name for name in self.objectives if name not in other.objectives]:
            raise ValueError(f"the summary was not built for the objective {', '.join(missing)}")
