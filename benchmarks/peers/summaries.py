"""Other ways to summarise a stream for k-means."""

from typing import NamedTuple

import numpy as np
from bico import BICO
from river.cluster import KMeans as RiverKMeans
from sklearn.cluster import Birch, MiniBatchKMeans

import judge
from datasets import batches

K, SIZE = 20, 4000


class Summary(NamedTuple):
    """Weighted points, or without weights a solution's centres."""

    points: np.ndarray
    weights: np.ndarray | None = None


def mini_batch(data: np.ndarray, rows: int = 8192) -> Summary:
    model = MiniBatchKMeans(K, random_state=0, compute_labels=False)
    for batch in batches(data, rows):
        model.partial_fit(batch)
    return Summary(model.cluster_centers_)


def bico(data: np.ndarray) -> Summary:
    model = BICO(K, SIZE, random_state=0)
    for batch in batches(data):
        model.partial_fit(batch.astype(np.float64))
    model.partial_fit()
    return Summary(model.coreset_points_.copy(), model.coreset_weights_.copy())


def birch(data: np.ndarray, threshold: float) -> Summary:
    model = Birch(threshold=threshold, n_clusters=None, compute_labels=False)
    for batch in batches(data):
        model.partial_fit(batch.astype(np.float64))
    sizes = [part.n_samples_ for leaf in model._get_leaves() for part in leaf.subclusters_]
    return Summary(model.subcluster_centers_, np.array(sizes, float))


def river(data: np.ndarray) -> Summary:
    model = RiverKMeans(
        K, halflife=0.05, mu=float(data[:1000].mean()), sigma=float(data[:1000].std()), seed=0
    )
    for batch in batches(data):
        for point in batch.tolist():
            model.learn_one(dict(enumerate(point)))
    return Summary(np.array([[c[i] for i in range(data.shape[1])] for c in model.centers.values()]))


def uniform(data: np.ndarray) -> Summary:
    rows = np.random.default_rng(0).integers(len(data), size=SIZE)
    return Summary(data[rows], np.full(SIZE, len(data) / SIZE))


def sensitivity(data: np.ndarray) -> Summary:
    return Summary(*judge.sensitivity_sample(data, SIZE, K, "k-means"))


def d2_seeds(data: np.ndarray) -> Summary:
    """As StreamKM++ builds a node, but offline and exactly: D² seeds weighted by their counts."""
    seeds = judge.seeded(data, np.ones(len(data)), SIZE, 0, 2.0, seed=0)
    return Summary(seeds.anchors, np.bincount(seeds.nearest(data)[0]).astype(float))
