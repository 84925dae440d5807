"""Objectives beyond points and lines, from a topic to their routes."""

import numpy as np
import pytest

# y = 2 a - b + 5, but for one wild row.
ROWS = [[2 * a - b + 5, a, b] for a in range(6) for b in range(5)] + [[900, 2, 2]]
OBJECTIVES = "l1-regression,l2-regression,cur:j=2,subspace:j=2:z=1,k-median:metric=manhattan"


def test_each_family_answers_on_its_route(start):
    stream = start(fields="y,a,b", objectives=f"{OBJECTIVES},flats:j=2:z=1.5", k=2)
    assert stream.get("regression")["coefficients"] == {}
    assert stream.get("cur")["rows"] == []
    stream.send(ROWS)

    fit = stream.get("regression", target="y", fresh=True)
    assert (fit["objective"], fit["count"], fit["target"]) == ("l1-regression", 31, "y")
    assert fit["coefficients"] == pytest.approx({"a": 2, "b": -1})
    assert (fit["intercept"], fit["cost"]) == pytest.approx((5, 893))
    trimmed = stream.get("regression", objective="l2-regression", target="y", outliers=0.05)
    assert trimmed["coefficients"] == pytest.approx({"a": 2, "b": -1})

    cur = stream.get("cur", fresh=True)
    chosen = np.array(ROWS)[:, [cur["fields"].index(name) for name in cur["columns"]]]
    missed = ROWS - chosen @ cur["linking"] @ cur["rows"]
    assert np.linalg.norm(missed) == pytest.approx(cur["error"]) == cur["svd_error"]

    (plane,) = stream.clusters(outliers=0.05)
    np.testing.assert_allclose(np.array(plane["directions"]) @ [1, -2, 1], 0, atol=1e-6)
    assert stream.centers(objective="k-median:metric=manhattan")[1] == [900, 2, 2]
    assert stream.get("clustering", objective="flats:j=2:z=1.5")["cost"] < 1e-6


def test_the_wrong_route_or_target_is_explained(start):
    stream = start(fields="y,a,b", objectives="l1-regression")
    assert stream.refusal("clustering") == (
        422,
        "objective: l1-regression is not a clustering; ask /regression for it",
    )
    status, cause = stream.refusal("regression", target="z")
    assert (status, cause) == (422, "the target 'z' is not one of the fields: y, a, b")
