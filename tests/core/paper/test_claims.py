"""What the paper says of the k-median coreset, on seeded data."""

from functools import cache

import numpy as np
import pytest

from coreset_core import paper
from support.shapes import planted_flats, streamed

K = 3


@cache
def instance(n, d):
    """Points, a bicriteria solution, queries from near the optimum to far, and their costs."""
    points, centers, _ = planted_flats(K, 0, d, n, noise=3)
    rng, whole = np.random.default_rng(1), paper.WeightedPoints(points, np.ones(n))
    queries = [
        centers + scale * rng.normal(size=(K, d)) for scale in [0, *np.geomspace(0.3, 30, 15)]
    ]
    return points, paper.bicriteria(points, K), queries, np.array(list(map(whole.cost, queries)))


def errors(n, size, d=2, draws=30, **options):
    """The worst error over the queries, for each draw."""
    points, rough, queries, costs = instance(n, d)
    coresets = (
        paper.k_median_coreset(points, rough, size, seed=s, **options) for s in range(draws)
    )
    return np.array([np.abs(list(map(c.cost, queries)) / costs - 1).max() for c in coresets])


def excess(centers, n, d):
    points, _, _, costs = instance(n, d)
    return paper.WeightedPoints(points, np.ones(n)).cost(centers) / costs[0] - 1


def solved_on_a_coreset(n, d, size, seed):
    coreset = paper.k_median_coreset(*instance(n, d)[:2], size, seed=seed)
    return streamed(coreset.points, "k-median", coreset.weights.clip(0), k=K).solve().centers


def test_error_falls_as_one_over_the_root_of_the_size():
    sizes = [100, 400, 1600, 6400]
    means = [errors(20_000, size).mean() for size in sizes]
    assert np.polyfit(np.log(sizes), np.log(means), 1)[0] == pytest.approx(-0.5, abs=0.08)


def test_error_does_not_grow_with_n():
    assert errors(200_000, 400).mean() < 1.25 * errors(2000, 400).mean()


def test_a_streams_error_does_not_grow_with_n():
    for n in (2000, 20_000, 200_000):
        points, _, queries, costs = instance(n, 2)
        coreset = streamed(points, "k-median", k=K, size=400).coreset()
        seen = list(map(paper.WeightedPoints(coreset.points, coreset.weights).cost, queries))
        np.testing.assert_allclose(seen, costs, rtol=0.01)


@pytest.mark.parametrize("d", [2, 20, 400])
def test_solutions_stay_good_as_d_grows_at_a_fixed_size(d):
    assert np.mean([excess(solved_on_a_coreset(5000, d, 300, s), 5000, d) for s in range(3)]) < 0.02


@pytest.mark.parametrize(("approximation", "share"), [(paper.tuned, 0.5), (paper.deterministic, 1)])
def test_a_better_approximation_gives_a_better_coreset(approximation, share):
    better = errors(20_000, 400, draws=3, approximation=approximation)
    assert better.mean() < share * errors(20_000, 400).mean()


def test_the_strong_size_reaches_its_error():
    size = paper.coreset_size(K, 2, epsilon=0.1, delta=0.1)
    assert np.mean(errors(20_000, size) > 0.1) <= 0.1
    assert paper.coreset_size(K, 2, 0.05) == pytest.approx(4 * size, abs=4)
    assert paper.coreset_size(K, 20, 0.1) > 5 * size < 5 * paper.coreset_size(K, 2, 0.1, 0.001)


def test_the_weak_size_reaches_its_error_whatever_d():
    size = paper.coreset_size(K, 20, epsilon=0.1, kind="weak")
    assert size == paper.coreset_size(K, 2000, epsilon=0.1, kind="weak")
    assert all(excess(solved_on_a_coreset(5000, 20, size, s), 5000, 20) < 0.1 for s in range(10))
