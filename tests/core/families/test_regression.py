import numpy as np
import pytest
from sklearn.linear_model import QuantileRegressor

from coreset_core import CoresetStream, Regression
from support.shapes import streamed

SLOPES = np.array([2.0, -0.003, 50.0])


def table(n, seed=0):
    """Features in very different units, and a target with heavy-tailed noise."""
    rng = np.random.default_rng(seed)
    features = rng.standard_t(4, size=(n, 3)) * [1, 1000, 0.01] + [0, 5000, 1]
    return np.column_stack([features, features @ SLOPES + 7 + rng.standard_t(2, size=n)])


def loss(rows, fit, z=1, weights=1):
    return (weights * np.abs(rows[:, -1] - fit.predict(rows[:, :-1])) ** z).sum()


@pytest.mark.parametrize("through_origin", [False, True])
@pytest.mark.parametrize("n", [6, 300])
def test_few_rows_give_the_exact_l1_optimum(n, through_origin):
    rows, weights = table(n).round(2), np.arange(n) % 3 + 1
    exact = QuantileRegressor(alpha=0, fit_intercept=not through_origin)
    exact.fit(rows[:, :-1], rows[:, -1], weights)
    found = streamed(rows, Regression(1, None, through_origin), weights).solve()
    assert loss(rows, found, 1, weights) == pytest.approx(loss(rows, exact, 1, weights), rel=1e-8)
    assert found.cost == pytest.approx(loss(rows, found, 1, weights))


@pytest.mark.parametrize("z", [1.3, 3, 12])
def test_other_powers_end_where_the_gradient_vanishes(z):
    rows = table(500)
    residuals = rows[:, -1] - streamed(rows, Regression(z)).solve().predict(rows[:, :-1])
    terms = np.sign(residuals) * abs(residuals) ** (z - 1) * np.c_[rows[:, :-1], [1] * 500].T
    assert (abs(terms.sum(axis=1)) < 1e-6 * abs(terms).sum(axis=1)).all()


@pytest.mark.parametrize("target", [0, 3])
def test_least_squares_is_exact_for_any_target(target):
    rows = table(20_000)
    found = streamed(rows, "l2-regression", size=20).solve(Regression(2, target))
    design = np.column_stack([np.delete(rows, target, axis=1), np.ones(len(rows))])
    expected, cost, *_ = np.linalg.lstsq(design, rows[:, target])
    np.testing.assert_allclose([*found.coefficients, found.intercept], expected, rtol=1e-8)
    assert (found.cost, found.estimated_error) == (pytest.approx(cost[0], rel=1e-10), 0)


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_group_of_high_leverage_is_kept(seed):
    rows = np.column_stack([np.zeros(200_000), table(200_000)])
    planted = np.abs(rows[:, -1] - rows[:, 1:-1] @ SLOPES - 7).sum()
    rare = slice(150_000, 150_008)
    rows[rare, 0] = 1e-6  # far smaller than any other field, but nothing else explains these rows
    rows[rare, -1] += 1e4
    found = streamed(rows, "l1-regression", batch=10_000, size=300, seed=seed).solve()
    assert loss(rows, found) < 1.005 * planted
    assert found.cost == pytest.approx(planted, rel=0.02)


def test_one_wild_target_does_not_move_an_l1_fit():
    x = np.arange(20.0)
    rows = np.column_stack([x + 1.7e9, np.where(x == 7, 1e30, 3 * x)])
    assert streamed(rows, "l1-regression").solve().coefficients == pytest.approx([3])


@pytest.mark.parametrize("z", [1, 2])
def test_outliers_of_high_leverage_are_ignored_on_request(z):
    rows = table(20_000)
    rows[::125] = [1e4, 0, 1, -1e5]
    stream = streamed(rows, Regression(z), size=400)
    assert stream.solve().coefficients[0] < 0
    found = stream.solve(outliers=0.02)
    np.testing.assert_allclose(found.coefficients, SLOPES, rtol=0.1)
    assert found.weight == pytest.approx(0.98 * len(rows))


@pytest.mark.parametrize("z", [1, 2])
def test_a_rank_deficient_design_shares_the_slope_and_says_so(z):
    x = np.random.default_rng(0).normal(size=30_000)
    rows = np.column_stack([x, np.full_like(x, 0.1), 10 * x + 1e6, 4 * x + 1])
    found = streamed(rows, Regression(z), size=100).solve()
    assert found.rank == 1
    np.testing.assert_allclose(found.coefficients, [2, 0, 0.2], atol=1e-6)
    np.testing.assert_allclose(found.predict(rows[:, :-1]), rows[:, -1], atol=1e-6)


def test_what_a_regression_cannot_do():
    stream = CoresetStream(objectives=["l1-regression"])
    with pytest.raises(ValueError, match="no data"):
        stream.solve().predict([[1]])
    with pytest.raises(ValueError, match="at least one other field"):
        stream.update([[1]])
    stream.update([[1, 2]])
    with pytest.raises(ValueError, match="column from 0 to 1"):
        stream.solve("l1-regression:target=2")
    with pytest.raises(ValueError, match="no centres"):
        stream.cost("l1-regression", [[0, 0]])
