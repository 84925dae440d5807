"""Event times to epoch seconds. NaN stands for no time, infinity for one that is not a time."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import repeat
from operator import sub
from typing import Any

import numpy as np
from numpy.typing import NDArray

EARLIEST = datetime(1900, 1, 1, tzinfo=UTC).timestamp()
# As seconds this is the year 5138, and as milliseconds 1973: size tells the unit.
LATEST = 1e11
_NAIVE_EPOCH = datetime(1970, 1, 1)
_EPOCH = _NAIVE_EPOCH.replace(tzinfo=UTC)


def from_epoch(numbers: Any) -> NDArray[np.float64]:
    """Numbers of seconds, milliseconds, microseconds or nanoseconds since 1970."""
    unit = np.searchsorted([LATEST, LATEST * 1e3, LATEST * 1e6], np.abs(numbers), side="right")
    seconds: NDArray[np.float64] = numbers / np.array([1.0, 1e3, 1e6, 1e9])[unit]
    return seconds


def parse_times(values: Sequence[Any]) -> NDArray[np.float64]:
    if set(map(type, values)) <= {float, type(None)}:
        return from_epoch(np.array(values, dtype=np.float64))
    with suppress(TypeError, ValueError):
        return _from_zoned_texts(values)
    return from_epoch(np.fromiter(map(_as_epoch, values), np.float64, len(values)))


def _from_zoned_texts(texts: Iterable[str]) -> NDArray[np.float64]:
    """The usual case, in a loop that runs in C."""
    elapsed = map(sub, map(datetime.fromisoformat, texts), repeat(_EPOCH))
    seconds = np.fromiter(map(timedelta.total_seconds, elapsed), np.float64)
    return np.where((seconds >= EARLIEST) & (seconds < LATEST), seconds, np.inf)


def _as_epoch(value: object) -> float:
    try:
        if isinstance(value, str):
            return _from_text(value.strip())
        if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            return float(value)
        if isinstance(value, date):
            return _from_text(value.isoformat())
    except (ValueError, OverflowError):
        return math.inf
    return math.nan if value is None else math.inf


def _from_text(text: str) -> float:
    if not text or text.replace(".", "", 1).isdigit():
        return float(text or "nan")
    moment = datetime.fromisoformat(text)
    # A time without a zone is UTC, so that every node reads it alike.
    seconds = moment.timestamp() if moment.tzinfo else (moment - _NAIVE_EPOCH).total_seconds()
    return seconds if EARLIEST <= seconds < LATEST else math.inf
