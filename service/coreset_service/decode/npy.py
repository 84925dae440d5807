"""NumPy's .npy format. Only plain numbers are read, so nothing is ever unpickled."""

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coreset_service.decode.batch import Rejection
from coreset_service.decode.forms import Form
from coreset_service.decode.reasons import MAX_MESSAGE_NUMBERS, Unusable, check_size
from coreset_service.decode.rows import Fault, Rows, merge, no_rows
from coreset_service.settings import Layout

MAGIC = b"\x93NUMPY"
MAX_HEADER_BYTES = 4096
_DTYPE = re.compile(rb"""['"]descr['"]: *['"]([<>|=]?(?:f[248]|[iu][1248]))['"]""")
_FORTRAN = re.compile(rb"""['"]fortran_order['"]: *(True|False)""")
_SHAPE = re.compile(rb"""['"]shape['"]: *\(((?: *\d{1,18} *(?:,|(?=\))))*) *\)""")


class Header(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    fortran: bool
    start: int  # offset of the data
    end: int

    def table_shape(self, dimension: int) -> tuple[int, int]:
        """A flat array is one point, or one number per point where points have one number."""
        if len(self.shape) == 2 and self.shape[1] == dimension:
            return self.shape[0], dimension
        if len(self.shape) == 1 and dimension in (1, self.shape[0]):
            return self.shape[0] // dimension, dimension
        raise Unusable("wrong_length")


def read_header(data: bytes) -> Header:
    prefix = 10 if data[6:7] == b"\x01" else 12
    start = prefix + int.from_bytes(data[8:prefix], "little")
    if start > min(len(data), MAX_HEADER_BYTES):
        raise Unusable("malformed")
    return _parse_header(data[:start])


@lru_cache(maxsize=1024)  # A producer sends the same few headers again and again.
def _parse_header(text: bytes) -> Header:
    descr, fortran, sizes = _DTYPE.search(text), _FORTRAN.search(text), _SHAPE.search(text)
    if not (fortran and sizes):
        raise Unusable("malformed")
    if not descr:
        raise Unusable("wrong_type")
    dtype = np.dtype(descr[1].decode())
    shape = tuple(map(int, sizes[1].replace(b",", b" ").split()))
    end = len(text) + math.prod(shape) * dtype.itemsize
    return Header(dtype, shape, fortran[1] == b"True", len(text), end)


def as_floats(numbers: NDArray[Any]) -> NDArray[np.floating[Any]]:
    """float32 where that loses nothing, else float64. No copy if it is one of them already."""
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return np.ascontiguousarray(numbers, dtype=np.result_type(numbers.dtype, np.float32))


def array_rows(points: NDArray[Any], positions: NDArray[np.intp], layout: Layout) -> Rows:
    rows = Rows(as_floats(points), positions)
    if layout.weight_field:
        return rows.without([Fault(positions >= 0, "missing_field", layout.weight_field)])
    return rows


def npy_form(layout: Layout) -> Form:
    dimension = layout.dimension

    def parse(value: bytes) -> bytes:
        if value[:6] != MAGIC:
            raise ValueError("not .npy")
        return value

    def collect(values: list[bytes]) -> Rows:
        arrays, places, rejections = [], [], []
        for position, value in enumerate(values):
            try:
                arrays.append(_view(value, dimension))
                places.append(position)
            except Unusable as fault:
                rejections.append(Rejection(position, fault.reason))
        refused = no_rows(dimension, rejections)
        if not arrays:
            return refused
        with np.errstate(invalid="ignore"):
            points = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
        positions = np.repeat(places, list(map(len, arrays)))
        return merge([array_rows(points, positions, layout), refused])

    return Form((MAGIC[:1],), parse, collect)


def _view(value: bytes, dimension: int) -> NDArray[Any]:
    header = read_header(value)
    if header.end != len(value):
        raise Unusable("malformed")
    shape = header.table_shape(dimension)
    check_size(shape[0] * dimension, MAX_MESSAGE_NUMBERS)
    return np.ndarray(
        shape, header.dtype, value, header.start, None, "F" if header.fortran else "C"
    )
