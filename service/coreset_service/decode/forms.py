"""A form is one shape of message that can be read in bulk. This module tries them in turn."""

from collections.abc import Callable, Sequence
from statistics import mode
from typing import Any, NamedTuple

import msgspec
import numpy as np

from coreset_service.decode.rows import Rows, merge

Reader = Callable[[list[Any]], Rows]


class Form(NamedTuple):
    """No message fits two forms, so the order in which they are tried changes only the speed."""

    starts: tuple[bytes, ...]  # how such a message usually begins
    parse: Callable[[Any], Any]  # one message; raises one of MISFIT if it has another form
    collect: Reader  # many results of `parse`, numbered from 0


# TypeError: a null value. ValueError: other magic bytes, or text that is not UTF-8.
MISFIT = (msgspec.DecodeError, TypeError, ValueError, RecursionError)


def read_forms(values: list[Any], forms: Sequence[Form], fallback: Reader) -> Rows:
    """Read each value in the form that fits it, and with `fallback` if none does."""
    # The usual beginning of the first few says which form to try first.
    start = mode([bytes(memoryview(value or b"")[:2]) for value in values[:9]] or [b""])
    parts: list[Rows] = []
    places = np.arange(len(values))
    for form in sorted(forms, key=lambda form: not start.startswith(form.starts)):
        parsed, misfits = _parse_each(form.parse, values)
        if parsed and not misfits:
            return merge([*parts, form.collect(parsed).placed(places)])
        if parsed:
            parts.append(form.collect(parsed).placed(np.delete(places, misfits)))
            values, places = [values[index] for index in misfits], places[misfits]
    return merge([*parts, fallback(values).placed(places)])


def _parse_each(parse: Callable[[Any], Any], values: list[Any]) -> tuple[list[Any], list[int]]:
    """The loop runs in C. A misfit interrupts it, and it resumes with the next value."""
    parsed: list[Any] = []
    misfits: list[int] = []
    results = map(parse, values)
    while True:
        try:
            parsed.extend(results)
        except MISFIT:
            misfits.append(len(parsed) + len(misfits))
        else:
            return parsed, misfits
