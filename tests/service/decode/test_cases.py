"""Small inputs that are known to trip stream-clustering tools, from message to answer."""

import numpy as np

from coreset_core import CoresetStore, CoresetStream, Geometry
from support.messages import causes, decode


def centers(batch, k, geometry="euclidean"):
    stream = CoresetStream(k=k, objectives=["k-means"], geometry=Geometry(geometry))
    stream.update(batch.points)
    return sorted(stream.solve("k-means").centers.tolist())


def test_nan_is_rejected_and_moves_no_center():
    batch = decode([b"0", b"10", b"NaN", b"0", b"10"], dim=1)
    np.testing.assert_allclose(centers(batch, 2), [[0], [10]], atol=1e-12)
    assert causes(batch) == [("not_finite", None)]


def test_fields_go_by_name_and_none_is_made_up():
    batch = decode([{"a": 1, "b": 100}, {"b": 100, "a": 1}, {"a": 1}], fields=("a", "b"))
    np.testing.assert_allclose(centers(batch, 1), [[1, 100]])
    assert causes(batch) == [("missing_field", "b")]


def test_undecodable_bytes_and_null_are_passed_over():
    batch = decode([b"1", b"\x80\xff", None, b"3"], dim=1)
    np.testing.assert_allclose(centers(batch, 1), [[2]])
    assert causes(batch) == [("malformed", None), ("null_value", None)]


def test_point_dated_tomorrow_does_not_move_the_window():
    now = 1_700_000_000
    messages = [{"x": 1, "t": now + 86_400}] + [{"x": 1, "t": now}] * 10
    batch = decode(messages, [now * 1000] * 11, fields=("x",), time_field="t")
    store = CoresetStore(k=1, objectives=["k-means"], window=900)
    store.update(batch.points, times=batch.times)
    assert store.select(start=now - 900, end=now + 1).count == 10
    assert causes(batch) == [("future_time", "t")]


def test_zero_vector_has_no_direction():
    batch = decode([[100, 0], [0, 1], [0, 0]], dim=2, geometry="cosine")
    np.testing.assert_allclose(centers(batch, 1, "cosine"), [[0.5**0.5] * 2])
    assert causes(batch) == [("zero_vector", None)]
