"""Bytes per partition: stored, written by a checkpoint, and held as another node's digest."""

import argparse

import numpy as np

from coreset_core import CoresetStore, Keys

OBJECTIVES = ["k-median", "k-means", "k-line"]
RATE = 1000  # points a second in the partition
INTERVAL = 5  # seconds between checkpoints
# name: dimension, seconds of input, keys, store options
CASES = {
    "2 fields": (2, 3600, 0, {}),
    "8 fields": (8, 3600, 0, {}),
    "2 fields, 15-minute window, 100 keys": (2, 1800, 100, {"window": 900}),
    "768 dimensions": (768, 200, 0, {}),
    "2 fields, 0.5 MB budget": (2, 3600, 0, {"memory": 500_000}),
}


def measure(dimension, seconds, keys, options):
    rng, store = np.random.default_rng(0), CoresetStore(k=20, objectives=OBJECTIVES, **options)
    centers, count = rng.normal(scale=10, size=(30, dimension)), RATE * INTERVAL
    stored, written = {}, []
    for now in range(0, seconds, INTERVAL):
        points = rng.choice(centers, count) + rng.normal(size=(count, dimension))
        names = Keys(rng.integers(keys, size=count), list(map(str, range(keys)))) if keys else None
        store.update(
            points,
            times=now + rng.uniform(0, INTERVAL, count) if store.window else None,
            keys=names,
        )
        snapshot = store.snapshot()
        new = {name: write() for name, write in snapshot.parts.items() if name not in stored}
        stored = {name: new.get(name) or stored[name] for name in snapshot.parts}
        head = snapshot.head()
        written.append(len(head) + sum(map(len, new.values())))
    digest = CoresetStore.restore(head, stored.__getitem__, digest=True)
    return len(head) + sum(map(len, stored.values())), np.mean(written), digest.nbytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a twentieth of the input")
    share = 20 if parser.parse_args().quick else 1
    print(
        "| Stream | Points | Stored, MB | Per checkpoint, MB | Digest, MB |\n|---|--:|--:|--:|--:|"
    )
    for name, (dimension, seconds, keys, options) in CASES.items():
        sizes = measure(dimension, seconds // share, keys, options)
        figures = " | ".join(f"{size / 1e6:.2f}" for size in sizes)
        print(f"| {name} | {RATE * seconds // share:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
