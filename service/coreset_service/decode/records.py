"""Points from Python values, one at a time: the reader that takes anything and says what is wrong.

It defines what a JSON or Avro message means. `typed.py` is a fast path for the usual shapes.
"""

import math
from collections import Counter
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
import numpy as np

from coreset_service.decode.batch import Rejection
from coreset_service.decode.labels import Label, as_label, encode_keys, id_array
from coreset_service.decode.reasons import Unusable
from coreset_service.decode.rows import Rows, no_rows
from coreset_service.decode.times import parse_times
from coreset_service.settings import Layout

_ABSENT = object()


class Record(NamedTuple):
    point: list[float]
    weight: float = 1.0
    time: object = None
    id: Label = None
    key: Label = None


def read_documents(documents: list[Any], layout: Layout, batches: bool = True) -> Rows:
    """A document is a point, a list of points, or the `Unusable` that parsing it ended with."""
    records, positions = [], []
    rejected: Counter[tuple[int, str, str | None]] = Counter()
    for position, document in enumerate(documents):
        for item in document if batches and _is_batch(document) else [document]:
            try:
                records.append(read_record(item, layout))
                positions.append(position)
            except Unusable as fault:
                rejected[position, fault.reason, fault.field] += 1
    rejections = [Rejection(*cause, count) for cause, count in rejected.items()]
    if not records:
        return no_rows(layout.dimension, rejections)
    points, weights, times, ids, keys = zip(*records, strict=True)
    return Rows(
        np.array(points),
        np.array(positions),
        np.array(weights) if layout.weight_field else None,
        parse_times(times) if layout.time_field else None,
        id_array(ids) if layout.id_field else None,
        encode_keys(keys) if layout.key_field else None,
        rejections,
    )


def _is_batch(document: object) -> bool:
    return isinstance(document, list) and any(isinstance(item, list | dict) for item in document)


def read_record(item: object, layout: Layout) -> Record:
    if isinstance(item, Unusable):
        raise Unusable(item.reason, item.field)
    if isinstance(item, dict):
        return _read_object(item, layout)
    point = _vector(item if isinstance(item, list) else [item], layout.dimension, None)
    if layout.weight_field:
        raise Unusable("missing_field", layout.weight_field)
    return Record(point)


def _read_object(item: dict[str, Any], layout: Layout) -> Record:
    if vector := layout.vector_field:
        point = _vector(_required(item, vector), layout.dimension, vector)
    elif layout.fields:
        point = [_number(_required(item, path), path) for path in layout.fields]
    else:
        raise Unusable("wrong_type")
    weight = layout.weight_field
    return Record(
        point,
        _number(_required(item, weight), weight) if weight else 1.0,
        _optional(item, layout.time_field),
        as_label(_optional(item, layout.id_field), layout.id_field),
        as_label(_optional(item, layout.key_field), layout.key_field),
    )


def _find(item: object, path: str) -> object:
    """Follow a dotted path. A name may itself have dots, and below a null all is null."""
    if not isinstance(item, dict):
        return None if item is None else _ABSENT
    if path in item:
        return item[path]
    head, _, rest = path.partition(".")
    return _find(item[head], rest) if rest and head in item else _ABSENT


def _required(item: object, path: str) -> object:
    if (value := _find(item, path)) is _ABSENT:
        raise Unusable("missing_field", path)
    return value


def _optional(item: object, path: str | None) -> object:
    return None if not path or (value := _find(item, path)) is _ABSENT else value


def _vector(values: object, length: int, field: str | None) -> list[float]:
    if not isinstance(values, list):
        raise Unusable("null_value" if values is None else "wrong_type", field)
    # One value at a time only where that is needed to say which is wrong, or for decimals.
    try:
        point = msgspec.convert(values, list[float], strict=False)
    except (msgspec.ValidationError, UnicodeEncodeError):
        point = [_number(value, field) for value in values]
    if len(point) != length:
        raise Unusable("wrong_length", field)
    return point


def _number(value: object, field: str | None) -> float:
    if isinstance(value, float | Decimal):
        return float(value)
    if value is None:
        raise Unusable("null_value", field)
    try:
        return msgspec.convert(value, float, strict=False)
    except (msgspec.ValidationError, UnicodeEncodeError):
        if type(value) is int:  # beyond the range of a float
            return math.inf
        raise Unusable("wrong_type", field) from None
