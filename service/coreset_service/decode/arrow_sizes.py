"""How far an Arrow message would grow in memory, known before it does."""

import struct

import numpy as np
import pyarrow as pa

from coreset_service.decode.reasons import Unusable


def shared_size(column: pa.Array) -> int:
    """Bytes that may be stored once and used many times: string views and dictionaries."""
    if pa.types.is_string_view(column.type) and len(column):
        return int(np.frombuffer(column.buffers()[1], np.uint32, 4 * len(column))[::4].sum())
    if pa.types.is_dictionary(column.type):
        dictionary = column.dictionary
        return int(len(dictionary) + dictionary.nbytes + shared_size(dictionary))
    if pa.types.is_struct(column.type):
        return sum(shared_size(column.field(index)) for index in range(column.type.num_fields))
    return shared_size(column.values) if hasattr(column, "values") else 0


def unpacked_size(message: pa.ipc.Message) -> int:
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
