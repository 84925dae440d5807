from itertools import combinations

import numpy as np
import pytest

from coreset_core import CoresetStream, Geometry, MetricMedian
from support.shapes import planted_flats, streamed

NAIVE = {
    "manhattan": lambda a, b: np.abs(a - b).sum(axis=-1),
    "chebyshev": lambda a, b: np.abs(a - b).max(axis=-1),
    "hamming": lambda a, b: (a != b).sum(axis=-1),
    "euclidean": lambda a, b: np.linalg.norm(a - b, axis=-1),
}
POINTS, CENTERS, _ = planted_flats(4, 0, 3, 40_000, noise=2)


def around_the_clock(a, b):
    gap = abs(a[0] - b[0]) % 24
    return min(gap, 24 - gap)


@pytest.mark.parametrize("metric", NAIVE)
def test_few_points_get_the_best_medoids(metric):
    points, weights = (POINTS[:30] / 3).round(), np.arange(30) % 4 + 1
    table = NAIVE[metric](points[:, None], points)
    best = min(table[list(rows)].min(axis=0) @ weights for rows in combinations(range(30), 3))
    found = streamed(points, MetricMedian(metric), weights, k=3).solve()
    assert found.cost == pytest.approx(best)
    np.testing.assert_allclose(
        found.distances(points), NAIVE[metric](points[:, None], found.centers)
    )


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev"])
def test_a_long_stream_gets_input_points_as_good_as_the_planted_centres(metric):
    stream = streamed(POINTS, MetricMedian(metric), k=4, size=300)
    found, planted = stream.solve(), NAIVE[metric](POINTS[:, None], CENTERS).min(axis=1).sum()
    assert all((center == POINTS).all(axis=1).any() for center in found.centers)
    assert found.assign(POINTS)[1].sum() < 1.02 * planted
    assert stream.cost(MetricMedian(metric), CENTERS) == pytest.approx(planted, rel=0.02)
    assert stream.solve(start=found).cost < 1.01 * found.cost


def test_a_rare_far_cluster_is_kept():
    points = POINTS.copy()
    points[30_000:30_003] += 1e6
    found = streamed(points, "k-median:metric=manhattan", k=5, size=100).solve()
    assert found.weights[-1] == 3


def test_scales_apply_and_leave_centres_as_they_came():
    points = np.array([[0.1, 0.7], [0.2, 0.7], [0.3, 70.7]])
    found = streamed(points, MetricMedian(), k=1, geometry=Geometry(scales=(0.3, 7))).solve()
    assert (found.centers.tolist(), found.cost) == ([[0.2, 0.7]], pytest.approx(10 + 2 / 3))


def test_a_function_is_used_and_must_be_given_again():
    hours = np.random.default_rng(0).normal(size=(2000, 1)) % 24
    stream = streamed(hours, MetricMedian(around_the_clock), k=1, size=30)
    assert around_the_clock(stream.solve().centers[0], [0]) < 0.2
    with pytest.raises(ValueError, match="metric=function when loading"):
        CoresetStream.from_bytes(stream.to_bytes())
    again = CoresetStream.from_bytes(stream.to_bytes(), metric=around_the_clock)
    assert again.solve(again.objectives[0]).cost == stream.solve().cost
    with pytest.raises(ValueError, match="with another function"):
        stream.merge(streamed(hours[:5], MetricMedian(NAIVE["manhattan"]), k=1))


def test_a_vectorized_function_gives_what_the_built_in_metric_does():
    own, built_in = (
        streamed(POINTS[:8000].round(), objective, k=4, size=100).solve()
        for objective in (MetricMedian(NAIVE["manhattan"], vectorized=True), MetricMedian())
    )
    np.testing.assert_array_equal(own.centers, built_in.centers)


@pytest.mark.parametrize("wrong", [-1, np.nan, np.inf])
def test_an_impossible_distance_is_refused_and_leaves_the_stream_as_it_was(wrong):
    def metric(points, center):
        return np.where(points[:, 0] > 900, wrong, NAIVE["manhattan"](points, center))

    stream = streamed(POINTS[:3000], MetricMedian(metric, vectorized=True), k=2, size=50)
    before = stream.to_bytes()
    with pytest.raises(ValueError, match="never negative"):
        stream.update(np.concatenate([POINTS[:3000], POINTS[:3000] + 1000]))
    assert stream.to_bytes() == before
