"""Objectives by name."""

import re

from coreset_core.problems.base import Problem
from coreset_core.problems.clustering import NAMED_SHAPES, Objective

_FLATS = re.compile(r"flats:j=(\d{1,6}):z=(\d{1,6}(?:\.\d{1,17})?)")


def parse_objective(objective: str | Problem) -> Problem:
    """The problem that a name stands for.

    >>> parse_objective("k-line")
    Objective(j=1, z=1.0)
    """
    if isinstance(objective, Problem):
        return objective
    if isinstance(objective, str):
        if objective in NAMED_SHAPES:
            return Objective(*NAMED_SHAPES[objective])
        if match := _FLATS.fullmatch(objective):
            return Objective(int(match[1]), float(match[2]))
    known = ", ".join([*NAMED_SHAPES, "flats:j=J:z=Z"])
    raise ValueError(f"unknown objective {objective!r}; use one of {known}")
