"""A tally of the rows that a file lost, in bounded memory."""

from collections import Counter
from collections.abc import Iterable

from coreset_service.decode import Rejection


class Skipped:
    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str | None]] = Counter()
        self._first: dict[tuple[str, str | None], int] = {}

    def add(self, rejections: Iterable[Rejection]) -> None:
        for position, reason, field, rows in rejections:
            self.counts[reason, field] += rows
            self._first.setdefault((reason, field), position)

    def report(self, unit: str) -> str:
        """One line for each cause, or "" if nothing was skipped."""
        return "\n".join(
            f"Skipped {count:,} row{'s' * (count != 1)}: {reason}"
            + (f" in {field!r}" if field else "")
            + f", first at {unit} {self._first[reason, field]}"
            for (reason, field), count in self.counts.most_common()
        )
