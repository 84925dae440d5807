"""Small inputs that commonly break stream clustering, from the topic to the JSON."""

import time

import numpy as np
import pytest
from pytest import approx


def test_fewer_distinct_points_than_k(start):
    stream = start(dim=1, k=3)
    stream.send([[0]] * 100, [[5]] * 100)
    answer = stream.get("clustering", fresh=True)
    assert sorted(cluster["center"] for cluster in answer["clusters"]) == [[0], [5]]
    assert answer["cost"] == 0
    assert stream.get("cost-curve")["suggested_k"] == 2


def test_a_third_cluster_appears_and_the_others_keep_their_ids(start):
    stream = start(dim=1, k=3)
    stream.send([0], [10])
    before = [cluster["id"] for cluster in stream.clusters()]
    stream.send([20])
    after = stream.clusters()
    assert [cluster["center"] for cluster in after] == [[0], [10], [20]]
    assert [cluster["id"] for cluster in after] == [*before, 2]
    assert [cluster["drift"] for cluster in after] == [0, 0, None]


def test_before_any_data(start):
    stream = start(fields="x,y", objectives="k-median,k-line")
    for objective in stream.settings.objectives:
        answer = stream.get("clustering", objective=objective, points=10)
        assert (answer["count"], answer["clusters"], answer["cost"]) == (0, [], 0)
    assert stream.get("coreset")["points"] == []
    assert stream.get("cost-curve")["suggested_k"] is None
    assert stream.request("coreset", format="csv").text.strip() == '"x","y","weight"'
    assert stream.request("coreset", format="npz").status_code == 200
    for path, body in [("assign", [[1, 2]]), ("cost", {"centers": [[1, 2]]})]:
        status, detail = stream.refusal(path, body)
        assert status == 409 and detail.startswith("no data")


def test_small_differences_on_a_large_offset(start):
    stream = start(dim=1, k=2)
    stream.send(*([1.7e9 + x] for x in (0, 1, 10, 11)))
    assert stream.centers() == [[1.7e9 + 0.5], [1.7e9 + 10.5]]
    assert stream.get("clustering")["cost"] == approx(1)


def test_a_huge_value_is_its_own_cluster(start):
    stream = start(dim=1, k=2)
    stream.send(np.linspace(0, 1, 5000)[:, None].tolist(), [1e30])
    assert stream.centers() == [[approx(0.5, abs=0.01)], [approx(1e30)]]
    assert np.isfinite(stream.get("clustering")["cost"])


def test_nan_is_rejected_and_counted(start):
    stream = start(dim=1, k=2)
    stream.send(b"[0]", b"[10]", b"[NaN]", b"[0]", b"[10]")
    assert stream.centers() == [[0], [10]]
    assert stream.get("")["rejected"] == {"not_finite": 1}


def test_fields_go_by_name_and_rejections_hide_the_contents(start):
    stream = start(fields="a,b", k=1)
    stream.send({"a": 1, "b": 100}, {"b": 100, "a": 1}, {"a": 1, "card": "4111"})
    assert stream.centers() == [[1, 100]]
    (rejection,) = stream.get("rejections")
    assert rejection.keys() == {"partition", "offset", "reason", "field"}
    assert (rejection["reason"], rejection["field"]) == ("missing_field", "b")


def test_undecodable_and_null_messages_are_skipped(start):
    stream = start(dim=1, k=1)
    stream.send(b"1", b"\xff\xfe", None, b"3")
    assert stream.centers() == [[2]]
    assert stream.get("")["rejected"] == {"malformed": 1, "null_value": 1}


def test_the_geometric_median_on_an_input_point(start):
    stream = start(fields="x,y", k=1, objectives="k-median")
    stream.send([0, 20], [1, 0], [2, 5])
    assert stream.centers() == [approx([2, 5])]


@pytest.mark.parametrize(
    ("gap", "half_life", "newer", "expected"),
    [(1e6, "1s", 5, approx(5)), (600, "10m", 9, approx(6, abs=0.15))],
)
def test_half_life(start, gap, half_life, newer, expected):
    stream = start(fields="x", k=1, time_field="t", window="1h")
    now = time.time()
    stream.send({"x": 0, "t": now - gap}, {"x": newer, "t": now})
    assert stream.centers(half_life=half_life) == [[expected]]


def test_a_point_dated_tomorrow_is_rejected(start):
    stream = start(fields="x", k=1, time_field="t", window="1h", clock="event")
    now = time.time()
    stream.send({"x": 100, "t": now + 86400}, *[{"x": 1, "t": now}] * 10)
    assert stream.get("clustering", window="15m", fresh=True)["count"] == 10
    assert stream.get("")["rejected"] == {"future_time": 1}


def test_across_the_date_line(start):
    stream = start(fields="lon,lat", k=1, geometry="geo", objectives="k-means,k-line")
    stream.send([179, 0], [-179, 0])
    ((lon, lat),) = stream.centers()
    assert (abs(lon), lat) == (approx(180), approx(0))
    stream.send([175, 0], [-170, 0])
    (feature,) = stream.get("clustering", objective="k-line", format="geojson", fresh=True)[
        "features"
    ]
    assert feature["geometry"]["type"] == "MultiLineString"
    spans = sorted(sorted([part[0][0], part[-1][0]]) for part in feature["geometry"]["coordinates"])
    assert spans == [approx([-180, -170]), approx([175, 180])]


def test_cosine_ignores_length_and_rejects_zero(start):
    stream = start(dim=2, k=1, geometry="cosine")
    stream.send([100, 0], [0, 1], [0, 0])
    assert stream.centers() == [approx([0.5**0.5] * 2)]
    assert stream.get("")["rejected"] == {"zero_vector": 1}
