"""Points from an Arrow table. Arrow messages, CSV files and Parquet files all end up here."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from coreset_core import Keys
from coreset_service.decode.labels import Label, as_label, encode_keys, id_array
from coreset_service.decode.npy import as_floats
from coreset_service.decode.reasons import Unusable
from coreset_service.decode.rows import Fault, Positions, Rows
from coreset_service.decode.times import LATEST, from_epoch, parse_times
from coreset_service.settings import Layout

NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:nan|inf|infinity))$"
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def is_vector(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def find_column(columns: dict[str, pa.Array], path: str) -> pa.Array | None:
    """Follow a dotted path through struct columns. A name may itself have dots."""
    if path in columns:
        return columns[path]
    head, _, rest = path.partition(".")
    if head not in columns or not pa.types.is_struct(columns[head].type):
        return None
    names = [child.name for child in columns[head].type]
    return find_column(dict(zip(names, columns[head].flatten(), strict=True)), rest)


def read_table(table: pa.RecordBatch, positions: Positions, layout: Layout) -> Rows:
    """Raises `Unusable` if a column that every row needs is absent or of the wrong type."""
    reader = _TableReader(table)
    rows = Rows(
        reader.points(layout),
        positions,
        reader.weights(layout.weight_field),
        reader.optional(layout.time_field, _times),
        reader.optional(layout.id_field, reader.ids),
        reader.optional(layout.key_field, reader.keys),
    )
    return rows.without(reader.faults)


class _TableReader:
    """Converts whole columns, and notes the rows whose value is of no use."""

    def __init__(self, table: pa.RecordBatch) -> None:
        self.columns = dict(zip(table.schema.names, table.columns, strict=True))
        self.faults: list[Fault] = []

    def required(self, path: str) -> pa.Array:
        if (column := find_column(self.columns, path)) is None:
            raise Unusable("missing_field", path)
        return column

    def optional(self, path: str | None, convert: Callable[[pa.Array, str], Any]) -> Any:
        column = find_column(self.columns, path) if path else None
        return convert(column, path) if path and column is not None else None

    def points(self, layout: Layout) -> NDArray[np.floating[Any]]:
        if path := layout.vector_field:
            return self.vectors(self.required(path), layout.dimension, path)
        names = layout.fields or tuple(self.columns)
        if not layout.fields and len(names) == 1 and is_vector(self.columns[names[0]].type):
            return self.vectors(self.columns[names[0]], layout.dimension, None)
        if len(names) != layout.dimension:
            raise Unusable("wrong_length")
        columns = [(self.required(name), name if layout.fields else None) for name in names]
        return np.stack([_numbers(*column, self.faults) for column in columns], axis=1)

    def weights(self, path: str | None) -> NDArray[np.float64] | None:
        return _numbers(self.required(path), path, self.faults).astype(float) if path else None

    def vectors(self, column: pa.Array, length: int, field: str | None) -> NDArray[Any]:
        if not is_vector(column.type):
            raise Unusable("wrong_type", field)
        fits = _mask(pc.equal(pc.list_value_length(column), length))
        self.faults += [Fault(_mask(column.is_null()), "null_value", field)]
        self.faults += [Fault(~fits, "wrong_length", field)]
        faults: list[Fault] = []
        fitting = column if fits.all() else column.filter(fits)
        values = _numbers(fitting.flatten(), field, faults).reshape(-1, length)
        for mask, reason, _ in faults:
            self.faults += [
                Fault(_spread(np.asarray(mask.reshape(-1, length).any(1)), fits), reason, field)
            ]
        return _spread(values, fits)

    def ids(self, column: pa.Array, field: str) -> NDArray[Any]:
        if pa.types.is_signed_integer(column.type) and not column.null_count:
            return np.asarray(column, dtype=np.int64)
        labels, index = self.labels(column, field)
        return id_array(labels).take(index)

    def keys(self, column: pa.Array, field: str) -> Keys:
        labels, index = self.labels(column, field)
        keys = encode_keys(labels)
        return Keys(keys.codes[index], keys.names)

    def labels(self, column: pa.Array, field: str) -> tuple[list[Label], NDArray[Any]]:
        distinct, index = _distinct(column, field)
        labels: list[Label] = [None] * len(distinct)
        refused: dict[str, list[int]] = {}
        for code, value in enumerate(distinct):
            try:
                labels[code] = as_label(value, field)
            except Unusable as fault:
                refused.setdefault(fault.reason, []).append(code)
        self.faults += [Fault(np.isin(index, codes), why, field) for why, codes in refused.items()]
        return labels, index


def _mask(flags: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(flags.fill_null(False))


def _spread(values: NDArray[Any], where: NDArray[np.bool_]) -> NDArray[Any]:
    """Put the values back among the rows that were filtered out, which become zero."""
    if len(values) == len(where):
        return values
    spread = np.zeros((len(where), *values.shape[1:]), dtype=values.dtype)
    spread[where] = values
    return spread


def _distinct(column: pa.Array, field: str | None) -> tuple[list[Any], NDArray[Any]]:
    """The distinct values as Python objects, the last being None, and each row's index in them."""
    if pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    if pa.types.is_nested(encoded.dictionary.type):
        raise Unusable("wrong_type", field)
    index = np.asarray(encoded.indices.cast(pa.int64()).fill_null(-1)) % (
        len(encoded.dictionary) + 1
    )
    return [*encoded.dictionary.to_pylist(), None], index


def _numbers(column: pa.Array, field: str | None, faults: list[Fault]) -> NDArray[Any]:
    if column.null_count:
        faults.append(Fault(_mask(column.is_null()), "null_value", field))
    if _is_text(column.type):
        column = _parse_numbers(column, field, faults)
    elif pa.types.is_decimal(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.float64())
    elif not is_number(column.type):
        raise Unusable("wrong_type", field)
    return as_floats(column.to_numpy(zero_copy_only=False))


def _parse_numbers(column: pa.Array, field: str | None, faults: list[Fault]) -> pa.Array:
    try:
        return column.cast(pa.float64())
    except pa.ArrowInvalid:  # One bad value fails the cast, so find them and cast the others.
        text = pc.utf8_trim_whitespace(column.cast(pa.large_string()))
        numeric = pc.match_substring_regex(text, NUMBER)
        faults.append(Fault(_mask(pc.equal(text, "")), "null_value", field))
        faults.append(Fault(~_mask(numeric), "wrong_type", field))
        return pc.if_else(numeric, text, None).cast(pa.float64())


def _times(column: pa.Array, field: str) -> NDArray[np.float64]:
    if pa.types.is_timestamp(column.type):
        ticks = column.view(pa.int64()).to_numpy(zero_copy_only=False)
        seconds = ticks / _PER_SECOND[column.type.unit]
        return np.where(seconds >= LATEST, np.inf, seconds)
    if is_number(column.type):
        return from_epoch(_numbers(column, field, []).astype(float))
    distinct, index = _distinct(column, field)
    return parse_times(distinct).take(index)
