"""Numbers as people write them: with a decimal point or comma, and grouped in thousands."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

_SPACES = "' \u00a0\u202f\u2019"


class NumberStyle(NamedTuple):
    mark: str
    groupers: str

    @property
    def pattern(self) -> str:
        whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{self.groupers}][0-9]{{3}})+)"
        digits = rf"({whole}([{self.mark}][0-9]*)?|[{self.mark}][0-9]+)"
        return rf"^[+\-\u2212]?{digits}([eE][+-]?[0-9]+)?$".replace(r"\u2212", "\u2212")

    def standardise(self, cells: pa.Array) -> pa.Array:
        """Rewrite the cells that are numbers in this style. Others stay as they are."""
        text = pc.utf8_trim_whitespace(cells)
        digits = pc.replace_substring_regex(text, f"[{self.groupers}]", "")
        digits = pc.replace_substring(pc.replace_substring(digits, self.mark, "."), "\u2212", "-")
        return pc.if_else(pc.match_substring_regex(text, self.pattern), digits, cells)


STYLES = {"point": NumberStyle(".", "," + _SPACES), "comma": NumberStyle(",", "." + _SPACES)}
_fits_point = re.compile(STYLES["point"].pattern).match
_fits_comma = re.compile(STYLES["comma"].pattern).match


def looks_numeric(cell: str) -> bool:
    return bool(_fits_point(cell) or _fits_comma(cell))


def find_style(cells: Iterable[tuple[int, str]], delimiter: str) -> NumberStyle:
    """The decimal mark that these (line, cell) pairs show. Stops rather than guess at 1,234."""
    points, commas, either = [], [], []
    for line, cell in cells:
        point, comma = _fits_point(cell), _fits_comma(cell)
        if not (point and comma):
            points += [(line, cell)] if point else []
            commas += [(line, cell)] if comma else []
        elif "," in cell or ("." in cell and delimiter == ";"):
            either.append((line, cell))
    if points and commas:
        doubt = (
            f"has {points[0][1]} on line {points[0][0]} but {commas[0][1]} on line {commas[0][0]}"
        )
    elif either and not (points or commas):
        doubt = f"has {either[0][1]} on line {either[0][0]}, which may be decimals or thousands"
    else:
        return STYLES["comma" if commas else "point"]
    raise ValueError(f"the file {doubt}; pass --decimal point or --decimal comma")
