"""Value types that people write as text: `15m`, `512MB`, `x,y`."""

import re
from typing import Annotated, TypeVar

from pydantic import BeforeValidator, ByteSize, Field

SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
LONGEST_DURATION = 100 * 365 * SECONDS["d"]

_TERM = r"(\d+(?:\.\d+)?)(ms|s|m|h|d|w)"

Item = TypeVar("Item")


def _to_seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    if re.fullmatch(f"(?:{_TERM})+", value):
        return sum(float(number) * SECONDS[unit] for number, unit in re.findall(_TERM, value))
    try:
        return float(value)
    except ValueError:
        raise ValueError("expected a duration such as 90s, 15m, 1h30m or 7d") from None


def _split_commas(value: object) -> object:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


Duration = Annotated[
    float,
    Field(ge=SECONDS["ms"], le=LONGEST_DURATION),
    BeforeValidator(_to_seconds, json_schema_input_type=str),
]
Size = ByteSize
CommaSeparated = Annotated[tuple[Item, ...], BeforeValidator(_split_commas)]
