"""Keys and ids: text or whole numbers that travel with a point."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coreset_core import Keys
from coreset_service.decode.reasons import MAX_LABEL_LENGTH, Unusable

Label = str | int | None
INT64_RANGE = range(-(2**63), 2**63)


def as_label(value: object, field: str | None) -> Label:
    """Whole numbers of 64 bits stay numbers, and any other single value becomes text."""
    if isinstance(value, dict | list | tuple | bytes):
        raise Unusable("wrong_type", field)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal) and math.isfinite(value) and value == int(value):
        value = int(value)
    if isinstance(value, int) and value in INT64_RANGE:
        return value
    text = str(value)
    if len(text) > MAX_LABEL_LENGTH:
        raise Unusable("too_long", field)
    try:
        text.encode()
    except UnicodeEncodeError:  # JSON can spell half of a surrogate pair.
        raise Unusable("wrong_type", field) from None
    return text


def id_array(labels: Sequence[Label]) -> NDArray[Any]:
    return np.array(labels, dtype=np.int64 if set(map(type, labels)) == {int} else object)


def encode_keys(labels: Sequence[Label]) -> Keys:
    """Keys are text, so 7 and "7" are one key."""
    names: dict[str, int] = {}
    code_of = {
        label: -1 if label is None else names.setdefault(str(label), len(names))
        for label in dict.fromkeys(labels)
    }
    return Keys(np.fromiter(map(code_of.__getitem__, labels), np.intp, len(labels)), list(names))


def join_keys(parts: list[Keys | None], sizes: list[int]) -> Keys | None:
    if all(part is None for part in parts):
        return None
    names: dict[str, int] = {}
    codes = []
    for part, size in zip(parts, sizes, strict=True):
        keys = part or Keys(np.full(size, -1), [])
        recoded = [names.setdefault(name, len(names)) for name in keys.names]
        codes.append(np.array([*recoded, -1])[keys.codes])
    return Keys(np.concatenate(codes), list(names))
