"""How a CSV or TSV file is laid out, judged by its first lines."""

import csv
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from io import StringIO
from itertools import islice
from typing import NamedTuple

from coreset_service.files.numbers import looks_numeric
from coreset_service.files.source import plain

SAMPLE_ROWS = 500
SAMPLE_CHARACTERS = 1 << 17
DELIMITERS = "\t;|,"  # In a tie the comma loses, since it may be a decimal mark.


class SampleRow(NamedTuple):
    line: int  # where the row ends
    cells: list[str]


class Dialect(NamedTuple):
    delimiter: str
    names: list[str]
    header_line: int  # 0 if there is no header
    sample: list[SampleRow]  # the first rows of data

    def cells(self, column: int) -> list[tuple[int, str]]:
        return [(line, cells[column]) for line, cells in self.sample if cells[column]]

    def is_numeric(self, column: int) -> bool:
        cells = self.cells(column)
        return 2 * sum(looks_numeric(cell) for _, cell in cells) > len(cells)


def find_dialect(text: str, wanted: Sequence[str], delimiter: str | None) -> Dialect:
    names = set(map(plain, wanted))
    splits = {candidate: _split(text, candidate) for candidate in delimiter or DELIMITERS}
    delimiter = max(splits, key=lambda candidate: _sense(splits[candidate], names))
    rows = splits[delimiter]
    if not rows:
        raise ValueError("the file has no rows")
    header = _named_header(rows, names) or _likely_header(rows)
    line = header.line if header else 0
    data = [row for row in rows if row.line > line]
    columns = _column_names(header, data)
    return Dialect(
        delimiter, columns, line, [row for row in data if len(row.cells) == len(columns)]
    )


def _split(text: str, delimiter: str) -> list[SampleRow]:
    """The first rows that are not blank."""
    lines = StringIO(text)
    reader = csv.reader(lines, delimiter=delimiter)
    rows: list[SampleRow] = []
    with suppress(csv.Error):  # A huge cell ends the sample.
        for cells in islice((cells for cells in reader if "".join(cells).strip()), SAMPLE_ROWS):
            rows.append(SampleRow(reader.line_num, [cell.strip() for cell in cells]))
            if len(rows) > 10 and lines.tell() > SAMPLE_CHARACTERS:
                break
    return rows


def _sense(rows: list[SampleRow], wanted: set[str]) -> tuple[int, int, int]:
    """The right delimiter brings out the wanted names and the numbers."""
    named = max((_count_named(row, wanted) for row in rows), default=0)
    cells = [cell for row in rows for cell in row.cells]
    return named, sum(map(looks_numeric, cells)), len(cells)


def _count_named(row: SampleRow, wanted: set[str]) -> int:
    return len(wanted.intersection(map(plain, row.cells))) if wanted else 0


def _named_header(rows: list[SampleRow], wanted: set[str]) -> SampleRow | None:
    best = max(rows, key=lambda row: _count_named(row, wanted))
    return best if _count_named(best, wanted) else None


def _likely_header(rows: list[SampleRow]) -> SampleRow | None:
    """The fullest row above the data, which starts at the first full row with a number."""
    width = _usual_width(rows)
    counting = [str(index) for index in range(width)]  # the header of an unnamed DataFrame
    if width > 2 and rows[0].cells == counting:
        return rows[0]
    above = []
    for row in rows:
        filled = sum(map(bool, row.cells))
        if len(row.cells) == width and 2 * filled >= width and any(map(looks_numeric, row.cells)):
            break
        above.append((filled, row))
    return max(above, key=lambda pair: pair[0])[1] if above else None


def _usual_width(rows: list[SampleRow]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width))


def _column_names(header: SampleRow | None, data: list[SampleRow]) -> list[str]:
    if header is None:
        return [f"x{index}" for index in range(_usual_width(data))]
    names = list(header.cells)
    width = _usual_width(data or [header])
    while len(names) > width and not names[-1]:
        names.pop()
    extra = [row for row in data if len(row.cells) == width and any(row.cells[len(names) :])]
    if 2 * len(extra) > len(data):
        raise ValueError(
            f"the header on line {header.line} has {len(names)} cells but line {extra[0].line} "
            f"has {width}; complete the header, or pass --delimiter"
        )
    return names + [""] * (width - len(names))  # Some programs end each row with a delimiter.
