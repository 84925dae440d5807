import numpy as np
import pytest

from coreset_core import CUR, CoresetStore, CoresetStream, Geometry, Subspace
from support.shapes import flat_cost, planted_flats, streamed

RNG = np.random.default_rng(0)
ROTATION = np.linalg.qr(RNG.normal(size=(30, 30)))[0]
POINTS = RNG.normal(size=(10_000, 30)) / np.arange(1, 31) @ ROTATION + 0.2
WEIGHTS = RNG.exponential(size=len(POINTS))


def assert_is_the_svd(found, points, weights, j, through_origin=False, tolerance=1e-10):
    center = 0 * points[0] if through_origin else np.average(points, 0, weights)
    _, values, axes = np.linalg.svd((points - center) * np.sqrt(weights)[:, None], False)
    np.testing.assert_allclose(found.centers[0], center, atol=1e-12)
    np.testing.assert_allclose(abs(found.directions[0] @ axes[:j].T), np.eye(j), atol=tolerance)
    assert found.cost == pytest.approx(np.square(values[j:]).sum(), rel=tolerance)
    assert found.estimated_error == 0


@pytest.mark.parametrize("through_origin", [False, True])
def test_squares_equal_the_svd_of_all_the_data(through_origin):
    stream = streamed(POINTS[:6000], "subspace:j=4", WEIGHTS, batch=100, size=50)
    stream.merge(streamed(POINTS[6000:], "subspace:j=4", WEIGHTS[6000:], size=50))
    found = CoresetStream.from_bytes(stream.to_bytes()).solve(Subspace(3, 2, through_origin))
    assert_is_the_svd(found, POINTS, WEIGHTS, 3, through_origin)


def test_data_far_from_zero_loses_no_precision():
    far = POINTS + 1.7e9
    found = streamed(far, "subspace:j=3", batch=100, size=50).solve()
    found.centers = found.centers - 1.7e9
    near = far - 1.7e9
    np.testing.assert_allclose(found.centers[0], near.mean(axis=0), atol=1e-6)
    found.centers = near.mean(axis=0)[None]
    assert_is_the_svd(found, near, np.ones(len(far)), 3, tolerance=1e-9)


def test_windows_and_half_lives_stay_exact():
    times = np.repeat(np.arange(40.0), 250) + 0.5
    stores = [CoresetStore(objectives=["subspace:j=2"], size=50, window=60) for _ in range(2)]
    for part, store in enumerate(stores):
        store.update(POINTS[part::2], WEIGHTS[part::2], times=times[part::2])
    stores[0].merge(stores[1])
    snapshot = stores[0].snapshot()
    store = CoresetStore.restore(snapshot.head(), lambda name: snapshot.parts[name]())
    late = times > 10
    assert_is_the_svd(store.select(start=10).stream().solve(), POINTS[late], WEIGHTS[late], 2)
    faded = store.select(end=40, half_life=7).stream().solve()
    assert_is_the_svd(faded, POINTS, WEIGHTS * 0.5 ** ((40 - times) / 7), 2)


@pytest.mark.parametrize("objective", ["subspace:j=2", "cur:j=2", "l2-regression"])
def test_one_key_is_estimated_and_says_so(objective):
    store = CoresetStore(k=1, objectives=[objective], size=100)
    store.update(POINTS, keys=np.arange(len(POINTS)) % 2)
    assert store.select().stream().solve().estimated_error == 0
    assert store.select(key=1).stream().solve().estimated_error > 0


def test_the_cost_of_the_callers_flat_is_exact_and_scaled():
    scales = np.arange(1.0, 31)
    stream = streamed(POINTS * scales, "subspace:j=2", size=50, geometry=Geometry(scales=scales))
    center, directions = POINTS[:1], ROTATION[None, 5:7]
    cost = stream.cost("subspace:j=2", center * scales, directions * scales)
    assert cost == pytest.approx(flat_cost(POINTS, center, directions, 2), rel=1e-10)
    assert stream.solve().cost == pytest.approx(streamed(POINTS, "subspace:j=2").solve().cost)


@pytest.mark.parametrize("d", [5, 40])
@pytest.mark.parametrize("through_origin", [False, True])
def test_distances_resist_outliers_that_tilt_the_pca(d, through_origin):
    clean, center, directions = planted_flats(1, 2, d, 20_000)
    clean, center = clean - through_origin * center, center - through_origin * center
    points = clean.copy()
    points[::500] = center + 300 * np.linalg.svd(directions[0])[2][-1]
    best = flat_cost(clean, center, directions)
    pca, robust, trimmed = (
        streamed(points, Subspace(2, z, through_origin), size=300).solve(outliers=outliers)
        for z, outliers in [(2, 0), (1, 0), (2, 0.01)]
    )
    assert flat_cost(clean, pca.centers, pca.directions) > 5 * best
    assert flat_cost(clean, robust.centers, robust.directions) < 1.03 * best
    assert flat_cost(clean, trimmed.centers, trimmed.directions) < 1.03 * best


@pytest.mark.parametrize("scales", [None, np.arange(1.0, 31)])
def test_cur_is_made_of_the_data_and_is_near_the_svd(scales):
    units = 1 if scales is None else scales
    stream = CoresetStream(objectives=["cur:j=4"], size=300, geometry=Geometry(scales=scales))
    stream.update(POINTS * units, ids=np.arange(len(POINTS)))
    found = stream.solve()
    assert found.linking.shape == (16, 16)
    assert np.linalg.matrix_rank(found.linking, rtol=1e-10) == 4
    np.testing.assert_array_equal(found.rows, (POINTS * units)[found.ids])
    missed = POINTS - found.approximate(POINTS * units) / units
    assert found.error == pytest.approx(np.linalg.norm(missed))
    assert found.svd_error == pytest.approx(np.linalg.norm(np.linalg.svdvals(POINTS)[4:]))
    assert found.svd_error < found.error < 1.05 * found.svd_error
    assert found.error < stream.solve(CUR(4, columns=4, rows=4)).error < 1.6 * found.svd_error


def test_cur_of_a_lower_rank_matrix_is_exact():
    points = POINTS[:, :2] @ ROTATION[:2]
    found = streamed(points, "cur:j=5", size=100).solve()
    assert found.linking.shape == (2, 2)
    np.testing.assert_allclose(found.approximate(points), points, atol=1e-10)
    assert streamed(np.zeros((9, 3)), "cur:j=1").solve().linking.shape == (0, 0)
