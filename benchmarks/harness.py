"""What the benchmarks share: options, timing and Markdown tables."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path


def options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="a folder of NAME.npz files with an array X")
    parser.add_argument("--quick", action="store_true", help="small input, to check that it runs")
    parser.add_argument("only", nargs="*", help="run only these data sets or sections")
    return parser.parse_args()


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def race(*works: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each one's median time. They take turns, so that a slow spell hits all alike."""
    times = [[seconds(work) for work in works] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*times, strict=True)]


def heading(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def geometric_mean(values: Iterable[float]) -> float:
    return statistics.geometric_mean(list(values))
