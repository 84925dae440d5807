"""CSV and TSV files. Cells are read as text, so that a bad one costs only its row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from coreset_service.decode import Rejection
from coreset_service.decode.columns import read_table
from coreset_service.decode.rows import Positions, Rows
from coreset_service.files.dialect import find_dialect
from coreset_service.files.numbers import STYLES, NumberStyle, find_style
from coreset_service.files.options import FileOptions
from coreset_service.files.source import Messages, all_paths, numeric_fields, respell
from coreset_service.settings import Layout

# Longer whole numbers stay text: as JSON numbers, many programs would round them.
_JSON_NUMBER = r"^-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?$"


class _Block(NamedTuple):
    columns: list[pa.Array]
    lines: Positions
    rejections: list[Rejection]


class DelimitedSource:
    unit = "line"

    def __init__(self, blocks: Iterator[str], wanted: Sequence[str], options: FileOptions) -> None:
        head = next(blocks)
        self._dialect = dialect = find_dialect(head, wanted, options.delimiter)
        self._names = respell(dialect.names, wanted)
        self._decimal = options.decimal
        below_header = "".join(head.split("\n", dialect.header_line)[dialect.header_line :])
        self._texts = chain([below_header], blocks)
        # Columns with neither a name nor values are what a delimiter at a row's end leaves.
        self._real = [i for i, name in enumerate(self._names) if name or dialect.cells(i)]

    def whole_point(self, layout: Layout) -> dict[str, Any]:
        columns = [(self._names[i], self._dialect.is_numeric(i)) for i in self._real]
        return numeric_fields(columns, layout)

    def rows(self, layout: Layout) -> Iterator[Rows]:
        point = layout.fields or self.whole_point(layout)["fields"]
        if len(point) != layout.dimension:
            raise ValueError(f"--dim is {layout.dimension}, but the rows have {len(point)} numbers")
        layout = layout.model_copy(update={"fields": point, "dim": None})
        names = respell(self._names, all_paths(layout))
        used = {path: names.index(path) for path in all_paths(layout)}
        numeric = [used[path] for path in (*point, layout.weight_field) if path]
        style = self._style(numeric)
        for columns, lines, rejections in self._blocks():
            for index in numeric:
                columns[index] = _as_numbers(columns[index], style)
            table = pa.record_batch({path: columns[index] for path, index in used.items()})
            rows = read_table(table, lines, layout)
            yield replace(rows, rejections=rejections + rows.rejections)

    def messages(self) -> Iterator[Messages]:
        """JSON objects named by the header, or arrays if there is none."""
        numeric = [index for index in self._real if self._dialect.is_numeric(index)]
        style = self._style(numeric)
        names = [self._names[index] for index in self._real]
        respell(names, [name for name in names if name])  # refuses a repeated name
        named = self._dialect.header_line > 0
        labels = [msgspec.json.encode(name).decode() + ":" if named else "" for name in names]
        opening, closing = "{}" if named else "[]"
        glue = [opening + labels[0], *("," + label for label in labels[1:])]
        for columns, _, rejections in self._blocks():
            for index in numeric:
                columns[index] = style.standardise(columns[index])
            cells = [_as_json(columns[index]) for index in self._real]
            pieces = chain.from_iterable(zip(glue, cells, strict=True))
            texts = pc.binary_join_element_wise(*pieces, closing, "")
            yield Messages(texts.cast(pa.binary()).to_pylist(), rejections)

    def _style(self, columns: list[int]) -> NumberStyle:
        if self._decimal:
            return STYLES[self._decimal]
        cells = chain.from_iterable(map(self._dialect.cells, columns))
        return find_style(cells, self._dialect.delimiter)

    def _blocks(self) -> Iterator[_Block]:
        line = self._dialect.header_line + 1
        for text in filter(None, self._texts):
            yield _parse(text, line, self._dialect.delimiter, len(self._names))
            line += text.count("\n")


def _parse(text: str, first_line: int, delimiter: str, width: int) -> _Block:
    misfits: list[Any] = []

    def skip(row: Any) -> str:
        misfits.append((row.number - 1, row.text))
        return "skip"

    names = list(map(str, range(width)))
    data = text.encode()
    table = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=skip,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    columns = [column.combine_chunks() for column in table.columns]
    fitting = np.delete(np.arange(len(table) + len(misfits)), [index for index, _ in misfits])
    lines = first_line + _line_offsets(text, columns, fitting, misfits, first_line)
    rejections = [
        Rejection(int(lines[index]), "wrong_length", None, 1 + row.count("\n"))
        for index, row in misfits
        if row.replace(delimiter, "").strip()
    ]
    return _without_blank_rows(_Block(columns, lines[fitting], rejections))


def _line_offsets(
    text: str, columns: list[pa.Array], fitting: Positions, misfits: list[Any], first_line: int
) -> Positions:
    """Where each row starts. That is its number, unless quoted cells hold line breaks."""
    heights = np.ones(len(fitting) + len(misfits), dtype=np.intp)
    if len(heights) < text.count("\n"):
        heights[fitting] += sum(
            np.asarray(pc.count_substring(c, "\n").fill_null(0)) for c in columns
        )
        for index, row in misfits:
            heights[index] += row.count("\n")
        if text.count('"') % 2 and heights[-1] > 1:
            line = first_line + heights[:-1].sum()
            raise ValueError(f"the quote that opens on line {line} is never closed")
    return np.cumsum(heights) - heights


def _without_blank_rows(block: _Block) -> _Block:
    if not all(column.null_count for column in block.columns):
        return block
    filled = reduce(pc.or_, (column.is_valid() for column in block.columns))
    columns = [column.filter(filled) for column in block.columns]
    return _Block(columns, block.lines[np.asarray(filled)], block.rejections)


def _as_numbers(cells: pa.Array, style: NumberStyle) -> pa.Array:
    """Numbers if all cells plainly are, and else text in the standard style."""
    if style.mark == "." or not pc.any(pc.match_substring(cells, ".")).as_py():
        try:
            marked = cells if style.mark == "." else pc.replace_substring(cells, style.mark, ".")
            return marked.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    return style.standardise(cells)


def _as_json(cells: pa.Array) -> pa.Array:
    numeric = pc.match_substring_regex(cells, _JSON_NUMBER)
    others = pc.if_else(numeric, None, cells).dictionary_encode()
    quoted = pa.array(list(map(msgspec.json.encode, others.dictionary.to_pylist())), pa.string())
    return pc.coalesce(quoted.take(others.indices), cells, "null")
