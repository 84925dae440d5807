"""What must hold for each objective, whatever its family."""

import pickle
import subprocess
import sys
from urllib.parse import parse_qs

import numpy as np
import pytest

from coreset_core import CoresetStore, CoresetStream, Geometry, parse_objective
from support.shapes import planted_flats, streamed

NAMES = [
    "flats:j=2:z=1.5",
    "flats:j=0:z=3",
    "subspace:j=2:z=2",
    "subspace:j=1:z=1:origin",
    "l1-regression",
    "l2-regression:target=0:origin",
    "l2.5-regression",
    "cur:j=2:columns=3:rows=5",
    "k-median:metric=manhattan",
    "k-median:metric=hamming",
]
POINTS = planted_flats(3, 2, 4, 12_000, noise=1)[0].round(1)
SMALL = {"k": 3, "size": 150}
every_family = pytest.mark.parametrize("name", NAMES)


@every_family
def test_a_name_survives_parsing_lists_and_urls(name):
    assert parse_objective(name).name == name
    assert "," not in name
    assert parse_qs(f"objective={name}") == {"objective": [name]}


@every_family
def test_streaming_and_merging_cost_what_all_the_rows_do(name):
    whole = streamed(POINTS, name, k=3, size=2000).solve()
    stream = streamed(POINTS[:7000], name, **SMALL)
    stream.merge(streamed(POINTS[7000:], name, seed=1, **SMALL))
    assert stream.coreset().weights.sum() == pytest.approx(len(POINTS))
    assert stream.solve().cost == pytest.approx(whole.cost, rel=0.15)


@every_family
def test_a_saved_stream_goes_on_as_if_it_had_not_been(name):
    stream = streamed(POINTS[:6000], name, **SMALL)
    twin = pickle.loads(pickle.dumps(stream))
    stream.solve()
    for each in (stream, twin):
        each.update(POINTS[6000:])
    assert twin.to_bytes() == stream.to_bytes()
    assert twin.solve().cost == stream.solve().cost


@every_family
def test_no_data_one_point_and_equal_points_cost_nothing(name):
    stream = CoresetStream(objectives=[name], **SMALL)
    assert stream.solve().cost == 0
    for rows in (1, 5000):
        stream.update(np.tile([0.1, 0.0, -3.0, 7.0], (rows, 1)))
        assert stream.solve().cost == pytest.approx(0, abs=1e-9)


@every_family
def test_extreme_values_stay_finite(name):
    points = POINTS.astype(np.float32)
    points[5000, 1] = 1e30
    assert np.isfinite(streamed(points, name, **SMALL).solve().cost)


@every_family
def test_a_store_answers_for_one_key(name):
    store = CoresetStore(objectives=[name], k=3, size=400, window=60)
    keys = np.arange(len(POINTS)) % 2
    store.update(POINTS * (1 + keys[:, None]), times=np.linspace(0, 9, len(keys)), keys=keys)
    found = CoresetStore.from_bytes(store.to_bytes()).select(key=0).stream().solve()
    assert found.cost == pytest.approx(streamed(POINTS[::2], name, k=3).solve().cost, rel=0.15)


def test_one_stream_serves_several_families():
    names = ["l1-regression", "k-means", "cur:j=1", "k-median:metric=chebyshev"]
    stream = CoresetStream(objectives=names, **SMALL)
    stream.update(POINTS)
    assert len(stream.coreset().bicriteria.centers) > 1
    for name in names:
        alone = streamed(POINTS, name, k=3, size=2000).solve()
        assert stream.solve(name).cost == pytest.approx(alone.cost, rel=0.1)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("flats:j=1:z=0.5", "z must be from 1 to 100"),
        ("l0.5-regression", "z must be from 1 to 100"),
        ("subspace:j=1:z=101", "z must be from 1 to 100"),
        ("flats:j=4:z=1", "more than 4 dimensions"),
        ("subspace:j=4", "more than 4 dimensions"),
        ("subspace:j=0", "j must be"),
        ("cur:j=4", "more than 4 dimensions"),
        ("cur:j=2:rows=1", "rows must be"),
        ("l1-regression:target=4", "column from 0 to 3"),
        ("k-median:metric=taxi", "metric must be"),
        ("k-median:metric=function", "needs its Python function"),
        ("ridge", "unknown objective"),
    ],
)
def test_impossible_requests_name_their_cause(name, cause):
    with pytest.raises(ValueError, match=cause):
        streamed(POINTS[:10], name)


@pytest.mark.parametrize("name", NAMES[2:])
def test_spheres_are_refused(name):
    with pytest.raises(ValueError, match="cosine geometry"):
        streamed(POINTS[:10], name, geometry=Geometry("cosine"))


@pytest.mark.parametrize(
    ("built", "asked"),
    [("l1-regression", "l2-regression"), ("subspace:j=1", "subspace:j=2"), ("k-means", "cur:j=1")],
)
def test_what_a_stream_was_not_built_for_is_refused(built, asked):
    with pytest.raises(ValueError, match=f"not {asked}"):
        streamed(POINTS[:10], built).solve(asked)


def test_the_library_does_not_import_scikit_learn():
    code = "import sys, coreset_core.paper; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
