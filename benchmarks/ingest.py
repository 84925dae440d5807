"""Ingest on long drifting streams, final coreset included, beside MiniBatchKMeans and BICO."""

from functools import partial

import numpy as np

import judge
from coreset_core import warm_up
from datasets import datasets, drifting, streamed
from harness import geometric_mean, heading, options, race, row, seconds
from peers.summaries import K, bico, mini_batch


def compare(name: str, data: np.ndarray) -> float:
    """Prints one row; returns our rate over the peer's."""
    trial = data[: len(data) // 8]
    sizes = [1 << power for power in range(10, 21, 2)]
    rows = min(sizes, key=lambda rows: race(partial(mini_batch, trial, rows))[0])
    coresets = []

    def ours(objective: str = "k-median", rows: int = 8192) -> None:
        coresets.append(streamed(data, rows, objectives=[objective]).coreset())

    lines, small = partial(ours, "k-line"), partial(ours, rows=100)
    own, peer, lines, small = race(ours, partial(mini_batch, data, rows), lines, small)
    prefix = data[: 2_000_000 // data.shape[1] + 6000]  # BICO would take hours on all of it
    slow = seconds(partial(bico, prefix)) * len(data) / len(prefix)
    error = judge.error(data, coresets[0].points, coresets[0].weights, K, "k-median")
    row(
        f"{name}, {len(data) / 1e6:.2g} M x {data.shape[1]}",
        f"{len(data) / own / 1e6:.3g}",
        f"{error:.2%}",
        f"{len(data) / peer / 1e6:.3g} (batches of {rows})",
        *(f"{ratio:.2f}x" for ratio in (peer / own, own / lines, own / small)),
        f"{slow / own:.0f}x",
    )
    return peer / own


def main() -> None:
    given, ratios = options(__doc__), []
    warm_up()
    columns = "M points/s", "Error", "MiniBatchKMeans", "Ours / that"
    heading("Stream", *columns, "k-line / ours", "100 rows / ours", "Ours / BICO")
    for name, data in datasets(given.data, given.only or ["flights", "retina", "kdd99", "fashion"]):
        total = 5e5 if data.shape[1] > 100 else 2e7
        ratios.append(compare(name, data[:10_000] if given.quick else drifting(data, total)))
    print(f"\nGeometric mean against MiniBatchKMeans: {geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
