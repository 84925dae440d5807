"""Tell a file's format by its content, and open the source that reads it."""

import gzip
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from io import BufferedReader, TextIOWrapper
from itertools import chain
from typing import IO, Any

from coreset_service.decode import npy
from coreset_service.decode.reasons import MAX_MESSAGE_BYTES
from coreset_service.files import parquet
from coreset_service.files.arrays import ArraySource
from coreset_service.files.delimited import DelimitedSource
from coreset_service.files.lines import LinesSource
from coreset_service.files.options import FileOptions
from coreset_service.files.source import CHUNK_BYTES, Source

MAX_LINES_IN_CELL = 1000
# An object or array at the start, or an object below a few lines of something else.
_STARTS_AS_JSON = re.compile(r"""\s*+(\{|\[\s*[-\d\[{"N]|(.*\n){1,5}\{")""")


def open_source(
    file: BufferedReader, wanted: Sequence[str], options: FileOptions, stack: ExitStack
) -> Source:
    """`wanted` are the fields that will be asked for. They help to find a header."""
    stream: Any = file
    if file.peek(2).startswith(b"\x1f\x8b"):
        stream = stack.enter_context(gzip.GzipFile(fileobj=file))
    start = stream.peek(8)[:8]
    if start.startswith((npy.MAGIC, parquet.MAGIC)):
        if stream is not file or not file.seekable():
            stream = _spool(stream, stack)
        if start.startswith(npy.MAGIC):
            return ArraySource(stream)
        return parquet.ParquetSource(stream, wanted)
    if start.startswith(b"PK\x03\x04"):
        raise ValueError("a spreadsheet, .npz or zip file cannot be read; save it as CSV or .npy")
    text = TextIOWrapper(stream, options.encoding)
    stack.callback(text.detach)
    blocks = _text_blocks(text)
    head = next(blocks, "")
    if "\0" in head[:4]:  # UTF-16 or UTF-32
        raise UnicodeError
    if _STARTS_AS_JSON.match(head):
        return LinesSource(chain([head], blocks))
    return DelimitedSource(chain([head], blocks), wanted, options)


def _spool(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    """These formats are not read from front to back."""
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _text_blocks(text: IO[str]) -> Iterator[str]:
    """Whole lines, a few megabytes at a time. A block does not end inside a quoted cell."""
    while block := text.read(CHUNK_BYTES):
        pieces, quotes, room = [block], block.count('"'), MAX_MESSAGE_BYTES
        while len(pieces) == 1 or (quotes % 2 and len(pieces) < MAX_LINES_IN_CELL):
            pieces.append(text.readline(MAX_MESSAGE_BYTES))
            if len(pieces[-1]) == MAX_MESSAGE_BYTES:
                raise ValueError(f"a line is longer than {MAX_MESSAGE_BYTES >> 20} MiB")
            quotes += pieces[-1].count('"')
            if (room := room - len(pieces[-1])) < 0:
                break
        yield "".join(pieces)
