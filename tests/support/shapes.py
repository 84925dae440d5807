"""Planted data, and slow, obvious ways to score an answer on it."""

import numpy as np

from coreset_core import CoresetStream


def streamed(points, objective, weights=None, batch=2000, **options):
    stream = CoresetStream(objectives=[objective], **options)
    for start in range(0, len(points), batch):
        rows = slice(start, start + batch)
        stream.update(points[rows], None if weights is None else weights[rows])
    return stream


def planted_flats(k, j, d, n, seed=0, noise=0.05):
    """(points in random order, centres, directions)."""
    rng = np.random.default_rng(seed)
    centers = 10 * rng.normal(size=(k, d))
    directions = np.linalg.qr(rng.normal(size=(k, d, d)))[0][:, :j]
    labels = rng.integers(k, size=n)
    along = np.einsum("nj,njd->nd", 5 * rng.normal(size=(n, j)), directions[labels])
    return centers[labels] + along + noise * rng.normal(size=(n, d)), centers, directions


def with_far_noise(points, share, seed=0):
    rng = np.random.default_rng(seed)
    noise = 1e4 * rng.normal(size=(int(share * len(points)), points.shape[1]))
    return rng.permutation(np.concatenate([points, noise]))


def flat_distances(points, centers, directions):
    gaps = [points - center for center in centers]
    rests = [gap - gap @ basis.T @ basis for gap, basis in zip(gaps, directions, strict=True)]
    return np.linalg.norm(rests, axis=2).min(axis=0)


def flat_cost(points, centers, directions, z=1):
    return (flat_distances(points, centers, directions) ** z).sum()
