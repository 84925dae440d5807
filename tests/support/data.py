"""Seeded points for tests."""

import numpy as np

from coreset_core import CoresetStream


def blobs(n, d=3, clusters=8, seed=0):
    rng = np.random.default_rng(seed)
    centers, spreads = rng.normal(size=(clusters, d)) * 10, rng.uniform(0.5, 2, clusters)
    labels = rng.integers(clusters, size=n)
    return centers[labels] + rng.normal(size=(n, d)) * spreads[labels, None]


def streamed(points, batch=8192, **options):
    stream = CoresetStream(**options)
    for start in range(0, len(points), batch):
        stream.update(points[start : start + batch])
    return stream


def column(*values):
    return np.array(values, float).reshape(-1, 1)
