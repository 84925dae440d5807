"""Arrow IPC messages, in the stream or the file format."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from coreset_service.decode.arrow_sizes import shared_size, unpacked_size
from coreset_service.decode.batch import Rejection
from coreset_service.decode.columns import read_table
from coreset_service.decode.forms import Form
from coreset_service.decode.reasons import MAX_MESSAGE_NUMBERS, Unusable, check_size
from coreset_service.decode.rows import Rows, merge, no_rows
from coreset_service.settings import Layout

STREAM_MAGIC = b"\xff\xff\xff\xff"
FILE_MAGIC = b"ARROW1"
RUN_BYTES = 1 << 18  # Small messages are joined up to this size, to share the cost per column.
_REFUSED = (Unusable, pa.ArrowException, OSError, ValueError, OverflowError, struct.error)
_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)


class _Opened(NamedTuple):
    position: int
    table: pa.RecordBatch
    size: int


def arrow_form(layout: Layout) -> Form:
    def parse(value: bytes) -> bytes:
        if not value[:6].startswith((STREAM_MAGIC, FILE_MAGIC)):
            raise ValueError("not Arrow")
        return value

    def collect(values: list[bytes]) -> Rows:
        refused: list[Rejection] = []
        parts = [_read(run, layout) for run in _runs(values, layout.dimension, refused)]
        return merge([no_rows(layout.dimension, refused), *parts])

    return Form((STREAM_MAGIC[:1], FILE_MAGIC[:1]), parse, collect)


def _runs(values: list[bytes], dimension: int, refused: list[Rejection]) -> Iterator[list[_Opened]]:
    """Neighbouring messages with one schema. Those that cannot be opened go to `refused`."""
    run: list[_Opened] = []
    size = 0
    for position, value in enumerate(values):
        try:
            opened = _open(value, position, dimension)
        except _REFUSED as error:
            refused.append(_rejection(position, error))
            continue
        size += opened.size
        if run and (size > RUN_BYTES or opened.table.schema != run[0].table.schema):
            yield run
            run, size = [], opened.size
        run.append(opened)
    if run:
        yield run


def _read(run: list[_Opened], layout: Layout) -> Rows:
    places, tables, _ = zip(*run, strict=True)
    try:
        return read_table(_join(list(tables)), np.repeat(places, list(map(len, tables))), layout)
    except _REFUSED as error:
        if len(run) > 1:
            return merge([_read([opened], layout) for opened in run])
        return no_rows(layout.dimension, [_rejection(places[0], error)])


def _open(value: bytes, position: int, dimension: int) -> _Opened:
    # A file is a stream between a magic and a footer. Only the stream, which is checked, is read.
    stream = pa.py_buffer(value)[value.index(STREAM_MAGIC) :]
    unpacked = sum(map(unpacked_size, pa.ipc.MessageReader.open_stream(stream)))
    check_size(unpacked)
    reader = pa.ipc.open_stream(stream, options=_ONE_THREAD)
    kinds = enumerate(reader.schema.types)
    complex_columns = [index for index, kind in kinds if not pa.types.is_primitive(kind)]
    tables = []
    numbers = shared = 0
    for table in reader:
        table.validate()
        numbers += len(table) * dimension  # A column of nulls has any length in no bytes.
        shared += sum(shared_size(table.column(index)) for index in complex_columns)
        check_size(numbers, MAX_MESSAGE_NUMBERS)
        check_size(shared)
        table.validate(full=True)
        tables.append(table)
    table = _join(tables or [pa.RecordBatch.from_pylist([], reader.schema)])
    return _Opened(position, table, max(len(value), unpacked, shared, numbers))


def _join(tables: list[pa.RecordBatch]) -> pa.RecordBatch:
    return pa.concat_batches(tables) if len(tables) > 1 else tables[0]


def _rejection(position: int, error: Exception) -> Rejection:
    if isinstance(error, Unusable):
        return Rejection(position, error.reason, error.field)
    return Rejection(position, "malformed")
