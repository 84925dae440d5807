"""Each feature of the library and the command line at a usual size, and at ten times that."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from coreset_core import CoresetStore, Geometry, Keys, Selection, warm_up
from datasets import mixture
from harness import heading, options, race, row, seconds

CORESET = Path(sys.executable).with_name("coreset")


class Case(NamedTuple):
    name: str
    n: int = 300_000
    d: int = 2
    settings: dict[str, Any] = {}  # noqa: RUF012
    keys: int = 0
    partitions: int = 1
    batch: int = 5000


def cases() -> Iterator[Case]:
    for d, n in [(2, 300_000), (50, 100_000), (768, 20_000)]:
        for k in (2, 20, 200):
            yield Case(f"d={d}, k={k}", n, d, {"k": k})
    for objective in ("k-means", "k-line", "flats:j=2:z=1.5", "subspace:j=3", "subspace:j=3:z=1"):
        yield Case(f"d=50, {objective}", 100_000, 50, {"k": 5, "objectives": [objective]})
    for objective in ("l1-regression", "cur:j=3", "k-median:metric=manhattan"):
        yield Case(f"d=8, {objective}", 100_000, 8, {"objectives": [objective]})
    yield Case("geo", settings={"geometry": "geo"})
    yield Case("scales", settings={"geometry": Geometry(scales=(2, 3))})
    yield Case("d=384, cosine", 30_000, 384, {"geometry": "cosine"})
    yield Case("64 partitions", partitions=64)
    yield Case("a window", settings={"window": 3600})
    yield Case("5,000 keys", keys=5000)
    yield Case(
        "window, 5,000 keys, 64 partitions", settings={"window": 3600}, keys=5000, partitions=64
    )
    yield Case("one-row updates", 10_000, batch=1)


def run(case: Case, n: int) -> tuple[float, float, int]:
    """Seconds to ingest, seconds for a cold answer, and the bytes held."""
    points, times = mixture(n, case.d).clip(-90, 90), np.linspace(0, 7200, n)
    codes = np.random.default_rng(0).integers(max(case.keys, 1), size=n)
    names, memory = [str(code) for code in range(case.keys)], (512 << 20) // case.partitions
    stores = [
        CoresetStore(**case.settings, max_keys=5000, memory=memory) for _ in range(case.partitions)
    ]

    def ingest() -> None:
        batch = max(case.batch // case.partitions, min(case.batch, 1000))
        for turn, start in enumerate(range(0, n, batch)):
            rows = slice(start, start + batch)
            keys = Keys(codes[rows], names) if case.keys else None
            dated = times[rows] if "window" in case.settings else None
            stores[turn % len(stores)].update(points[rows], times=dated, keys=keys)

    took = seconds(ingest)
    answer = seconds(lambda: Selection.union(store.select() for store in stores).stream().solve())
    return took, answer, sum(store.nbytes for store in stores)


def fit(rows: int, folder: Path) -> None:
    block = pa.table(list(mixture(100_000, 10).T), names=[f"f{i}" for i in range(10)])
    with pyarrow.csv.CSVWriter(folder / "points.csv", block.schema) as writer:
        for _ in range(rows // len(block)):
            writer.write(block)
    command, usage = [CORESET, "fit", folder / "points.csv"], []
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet) as process:
        took = seconds(lambda: usage.extend(os.wait4(process.pid, 0)[1:]))
    assert usage[0] == 0
    size = (folder / "points.csv").stat().st_size
    row(f"`coreset fit`, CSV of {size / 1e9:.2f} GB", f"{took:.1f}", usage[1].ru_maxrss // 1000)


def main() -> None:
    given = options(__doc__)
    shrink = 10 if given.quick else 1
    if not given.only:  # first, while this process is small: a child's peak starts from its size
        heading("Command", "Seconds", "Peak MB")
        show_help = [CORESET, "--help"]
        took = race(lambda: subprocess.run(show_help, check=True, capture_output=True))[0]
        row("`coreset --help`", f"{took:.2f}", "")
        with tempfile.TemporaryDirectory() as folder:
            for rows in (2_000_000, 20_000_000):
                fit(rows // shrink, Path(folder))
    warm_up()
    heading("Case", "Points", "Ingest, µs per point", "Answer, s", "Held, MB")
    for case in cases():
        if not given.only or any(word in case.name for word in given.only):
            run(
                case._replace(partitions=1), 70_000 if case.d == 8 else 200
            )  # some objectives compile on first use
            n = case.n // shrink
            (a, b, c), (x, y, z) = run(case, n), run(case, 10 * n)
            figures = f"{1e6 * a / n:.2g} → {1e5 * x / n:.2g}", f"{b:.2g} → {y:.2g}"
            row(case.name, f"{n:,} → 10x", *figures, f"{c / 1e6:.1f} → {z / 1e6:.1f}")


if __name__ == "__main__":
    main()
