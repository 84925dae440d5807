import numpy as np
import pytest

from coreset_core import Objective
from support.shapes import flat_cost, planted_flats, streamed, with_far_noise


@pytest.mark.parametrize(
    ("k", "j", "d", "z"), [(3, 2, 4, 1), (2, 3, 16, 2), (3, 1, 3, 1.5), (3, 2, 5, 3), (4, 0, 3, 8)]
)
def test_planted_flats_are_found_for_any_power(k, j, d, z):
    points, *planted = planted_flats(k, j, d, 15_000)
    found = streamed(points, Objective(j, z), k=k, size=400).solve()
    assert found.directions.shape == (k, j, d)
    cost = flat_cost(points, found.centers, found.directions, z)
    assert (cost / flat_cost(points, *planted, z)) ** (1 / z) < 1.02
    assert (found.cost / cost) ** (1 / z) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    "objective", ["k-median", "k-means", "k-line", "flats:j=2:z=1", "k-median:metric=manhattan"]
)
def test_one_percent_of_far_noise_is_ignored(objective):
    j = {"k-line": 1, "flats:j=2:z=1": 2}.get(objective, 0)
    clean, *planted = planted_flats(3, j, 4, 15_000)
    stream = streamed(with_far_noise(clean, 0.01), objective, k=3)
    robust, plain = stream.solve(outliers=0.01), stream.solve()
    best = flat_cost(clean, *planted)
    assert flat_cost(clean, robust.centers, robust.directions) < 1.05 * best
    assert flat_cost(clean, plain.centers, plain.directions) > 2 * best
    assert robust.weights.sum() == pytest.approx(0.99 * stream.weight)


@pytest.mark.parametrize("j", [0, 1, 2])
def test_a_high_power_on_a_sphere_costs_what_its_distances_do(j):
    points = planted_flats(2, j, 5, 1500)[0]
    found = streamed(points, Objective(j, 4), k=2, size=200, geometry="cosine").solve()
    np.testing.assert_allclose(np.linalg.norm(found.centers, axis=1), 1)
    assert found.cost == pytest.approx((found.assign(points)[1] ** 4).sum())
    assert found.radii.max() < 0.03


def test_a_high_power_nears_the_midrange():
    found = streamed(np.array([[0.0]] * 50 + [[10.0]]), Objective(z=100), k=1).solve()
    assert found.centers[0, 0] == pytest.approx(10 / (1 + 50 ** (1 / 99)), rel=1e-3)


@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_powers_that_would_overflow_on_the_way_are_solved(unit):
    points, *planted = planted_flats(3, 0, 2, 8000)
    found = streamed(points * unit, Objective(z=20), k=3, size=100).solve()
    np.testing.assert_allclose(np.sort(found.centers / unit, 0), np.sort(planted[0], 0), atol=0.1)


@pytest.mark.parametrize("objective", ["flats:j=1:z=50", "subspace:j=1:z=50", "l50-regression"])
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_a_cost_beyond_a_float_is_an_error(objective, unit):
    stream = streamed(planted_flats(3, 0, 3, 4000)[0] * unit, objective, k=2, size=40)
    with pytest.raises(ValueError, match="do not fit a float64"):
        stream.solve()
