"""The usual JSON shapes, parsed by msgspec into types made for the layout.

Whatever these types refuse goes to `records.py`, so they may be stricter but never more lenient.
"""

import struct
from collections.abc import Callable, Iterable
from itertools import chain
from operator import attrgetter
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from coreset_service.decode.forms import Form, Reader, read_forms
from coreset_service.decode.labels import INT64_RANGE, encode_keys, id_array
from coreset_service.decode.reasons import MAX_LABEL_LENGTH
from coreset_service.decode.rows import Rows
from coreset_service.decode.times import parse_times
from coreset_service.settings import Layout

_TIME = float | str | None
_LABEL = (
    Annotated[str, msgspec.Meta(max_length=MAX_LABEL_LENGTH)]
    | Annotated[int, msgspec.Meta(ge=INT64_RANGE[0], le=INT64_RANGE[-1])]
    | None
)


def json_forms(layout: Layout, read_items: Reader) -> list[Form]:
    """Single points and arrays of them. `read_items` takes an array's items that fit no form."""
    length = msgspec.Meta(min_length=layout.dimension, max_length=layout.dimension)
    vector = Annotated[tuple[float, ...], length]
    singles = [*_object_form(layout, vector), *_array_form(layout, vector)]
    split = msgspec.json.Decoder(list[msgspec.Raw]).decode

    def parse_batch(value: bytes) -> list[msgspec.Raw]:
        items = split(value)
        if not items or memoryview(items[0])[0] not in b"[{":
            raise ValueError("not an array of points")
        return items

    def collect_batches(batches: list[list[msgspec.Raw]]) -> Rows:
        rows = read_forms(list(chain.from_iterable(batches)), singles, read_items)
        return rows.placed(np.repeat(np.arange(len(batches)), list(map(len, batches))))

    return [Form((b"[[", b"[{"), parse_batch, collect_batches), *singles]


def _array_form(layout: Layout, vector: Any) -> list[Form]:
    def collect(vectors: list[Any]) -> Rows:
        return Rows(_matrix(vectors, layout.dimension), np.arange(len(vectors)))

    return [] if layout.weight_field else [Form((b"[",), _parser(vector), collect)]


def _object_form(layout: Layout, vector: Any) -> list[Form]:
    leaves = [(path, float) for path in layout.fields] or [(layout.vector_field or "", vector)]
    sides = [(layout.weight_field, float), (layout.time_field, _TIME)]
    sides += [(layout.id_field, _LABEL), (layout.key_field, _LABEL)]
    types = dict(wanted := leaves + [(path, kind) for path, kind in sides if path])
    if "" in types or any(types[path] != kind for path, kind in wanted):
        return []
    try:
        row_type, attributes = _struct_type(types)
    except ValueError:  # A name with a quote or a backslash, or one that is also a parent.
        return []
    if len(wanted) == len(layout.fields):
        points_of = _packed_reader(row_type, layout.fields)
    else:
        points_of = _attribute_reader([attributes[path] for path, _ in leaves], layout)

    def collect(rows: list[Any]) -> Rows:
        def column(path: str | None, convert: Callable[[list[Any]], Any]) -> Any:
            return convert(list(map(attrgetter(attributes[path]), rows))) if path else None

        return Rows(
            points_of(rows),
            np.arange(len(rows)),
            column(layout.weight_field, np.array),
            column(layout.time_field, parse_times),
            column(layout.id_field, id_array),
            column(layout.key_field, encode_keys),
        )

    return [Form((b"{",), _parser(row_type), collect)]


def _parser(kind: Any) -> Callable[[bytes], Any]:
    return msgspec.json.Decoder(kind, strict=False).decode  # Lax: numbers may come as strings.


def _branches(by_path: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Group by the first name of each path. A value that ends there is under ""."""
    branches: dict[str, dict[str, Any]] = {}
    for path, value in by_path.items():
        head, dot, rest = path.partition(".")
        if dot and not rest:
            raise ValueError("a path ends with a dot")
        branches.setdefault(head, {})[rest] = value
    return branches


def _struct_type(types: dict[str, Any]) -> tuple[Any, dict[str, str]]:
    """Nested structs with these types at these paths, and each path's chain of attributes."""
    fields: list[Any] = []
    attributes: dict[str, str] = {}
    for index, (name, branch) in enumerate(_branches(types).items()):
        attribute = f"f{index}"
        if "" not in branch:
            kind, below = _struct_type(branch)
            attributes |= {f"{name}.{path}": f"{attribute}.{rest}" for path, rest in below.items()}
        elif len(branch) == 1:
            kind, attributes[name] = branch[""], attribute
        else:
            raise ValueError("a field is both a value and an object")
        default: dict[str, Any] = {"default": None} if kind in (_TIME, _LABEL) else {}
        fields.append((attribute, kind, msgspec.field(name=name, **default)))
    return msgspec.defstruct("Row", fields, kw_only=True, gc=False), attributes


def _matrix(vectors: Iterable[Iterable[float]], width: int) -> NDArray[np.float64]:
    return np.fromiter(chain.from_iterable(vectors), np.float64).reshape(-1, width)


def _attribute_reader(attributes: list[str], layout: Layout) -> Callable[[list[Any]], Any]:
    getter: Callable[[Any], Any] = attrgetter(*attributes)
    if len(layout.fields) == 1:
        return lambda rows: _matrix([map(getter, rows)], 1)
    return lambda rows: _matrix(map(getter, rows), layout.dimension)


def _packed_reader(row_type: Any, paths: tuple[str, ...]) -> Callable[[list[Any]], Any]:
    """Copy the numbers out of structs that hold nothing else, without touching each in Python.

    As MessagePack all such structs have the same length, with big-endian doubles at the same
    offsets, which NumPy can read in place. A sample with known numbers reveals the offsets.
    """
    marks = {path: -1.0 - index for index, path in enumerate(paths)}
    sample = msgspec.msgpack.encode(msgspec.convert(_nested(marks), row_type))
    offsets = [sample.index(struct.pack(">Bd", 0xCB, mark)) + 1 for mark in marks.values()]

    def read(rows: list[Any]) -> NDArray[np.float64]:
        packed = msgspec.msgpack.encode(rows)
        header = len(packed) - len(rows) * len(sample)
        # One double for every byte offset of a row, of which the real ones are picked.
        shape, strides = (len(rows), len(sample) - 7), (len(sample), 1)
        doubles = np.ndarray(shape, ">f8", packed, header, strides)
        return doubles[:, offsets].astype(np.float64, order="C")

    return read


def _nested(by_path: dict[str, Any]) -> dict[str, Any]:
    branches = _branches(by_path).items()
    return {name: branch[""] if "" in branch else _nested(branch) for name, branch in branches}
