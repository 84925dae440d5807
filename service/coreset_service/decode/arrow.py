"""Arrow IPC messages, in the stream or the file format."""

import struct
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from coreset_service.decode.batch import Rejection
from coreset_service.decode.columns import read_table
from coreset_service.decode.forms import Form
from coreset_service.decode.reasons import MAX_MESSAGE_NUMBERS, Unusable, check_size
from coreset_service.decode.rows import Rows, merge, no_rows
from coreset_service.settings import Layout

STREAM_MAGIC = b"\xff\xff\xff\xff"
FILE_MAGIC = b"ARROW1"
_DAMAGED = (pa.ArrowException, OSError, ValueError, OverflowError, struct.error)


def arrow_form(layout: Layout) -> Form:
    def parse(value: bytes) -> bytes:
        if not value[:6].startswith((STREAM_MAGIC, FILE_MAGIC)):
            raise ValueError("not Arrow")
        return value

    def collect(values: list[bytes]) -> Rows:
        return merge([_read(value, position, layout) for position, value in enumerate(values)])

    return Form((STREAM_MAGIC[:1], FILE_MAGIC[:1]), parse, collect)


def _read(value: bytes, position: int, layout: Layout) -> Rows:
    nothing = no_rows(layout.dimension)
    try:
        tables = _record_batches(value, layout.dimension)
        parts = [read_table(table, np.full(len(table), position), layout) for table in tables]
        return merge([nothing, *parts])
    except Unusable as fault:
        return replace(nothing, rejections=[Rejection(position, fault.reason, fault.field)])
    except _DAMAGED:
        return replace(nothing, rejections=[Rejection(position, "malformed")])


def _record_batches(value: bytes, dimension: int) -> Iterator[pa.RecordBatch]:
    # A file is a stream between a magic and a footer. Only the stream, which is checked, is read.
    stream = pa.py_buffer(value)[value.index(STREAM_MAGIC) :]
    unpacked = sum(map(_unpacked_size, pa.ipc.MessageReader.open_stream(stream)))
    check_size(unpacked)
    numbers = shared = 0
    for table in pa.ipc.open_stream(stream, options=pa.ipc.IpcReadOptions(use_threads=False)):
        table.validate()
        numbers += len(table) * dimension  # A column of nulls has any length in no bytes.
        shared += sum(map(_shared_size, table.columns))
        check_size(numbers, MAX_MESSAGE_NUMBERS)
        check_size(shared)
        table.validate(full=True)
        yield table


def _shared_size(column: pa.Array) -> int:
    """Bytes that may be stored once and used many times: string views and dictionaries."""
    if pa.types.is_string_view(column.type) and len(column):
        return int(np.frombuffer(column.buffers()[1], np.uint32, 4 * len(column))[::4].sum())
    if pa.types.is_dictionary(column.type):
        dictionary = column.dictionary
        return int(len(dictionary) + dictionary.nbytes + _shared_size(dictionary))
    if pa.types.is_struct(column.type):
        return sum(_shared_size(column.field(index)) for index in range(column.type.num_fields))
    return _shared_size(column.values) if hasattr(column, "values") else 0


def _unpacked_size(message: pa.ipc.Message) -> int:
    """What pyarrow would allocate for this message. It has no limit of its own.

    The field numbers are those of Arrow's Message.fbs.
    """
    metadata = message.metadata.to_pybytes()
    if b"ARROW:experimental_compression" in metadata:  # before Arrow 1.0; not measured here
        raise Unusable("malformed")
    if message.type not in ("record batch", "dictionary"):
        return 0
    batch = _follow(metadata, struct.unpack_from("<I", metadata)[0], 2)  # Message.header
    if message.type == "dictionary":
        batch = _follow(metadata, batch, 1)  # DictionaryBatch.data
    if not _follow(metadata, batch, 3):  # RecordBatch.compression
        return 0
    buffers = _follow(metadata, batch, 2)  # RecordBatch.buffers: a count, then (offset, length)
    end = buffers + 4 + 16 * struct.unpack_from("<I", metadata, buffers)[0]
    # A compressed buffer begins with its real length, or with -1 if it was left as it is.
    return sum(
        max(struct.unpack_from("<q", message.body, offset)[0], 0)
        for offset, length in struct.iter_unpack("<QQ", metadata[buffers + 4 : end])
        if length
    )


def _follow(flatbuffer: bytes, table: int, field: int) -> int:
    """Where a FlatBuffers table's field points to, or 0 if it is not set."""
    vtable = table - struct.unpack_from("<i", flatbuffer, table)[0]
    if 4 + 2 * field >= struct.unpack_from("<H", flatbuffer, vtable)[0]:
        return 0
    offset = struct.unpack_from("<H", flatbuffer, vtable + 4 + 2 * field)[0]
    return offset and int(table + offset + struct.unpack_from("<I", flatbuffer, table + offset)[0])
