"""Objectives beyond points and lines, through `coreset fit`."""

import json

import pytest
from click.testing import CliRunner

from coreset_service.cli import main

ROWS = [(2 * a - b + 5, a, b) for a in range(6) for b in range(5)] + [(900, 2, 2)]


@pytest.fixture
def fit(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("y,a,b\n" + "".join(f"{y},{a},{b}\n" for y, a, b in ROWS))
    return lambda options: CliRunner().invoke(main, ["fit", str(path), *options.split()])


def test_regression_of_a_chosen_field(fit):
    answer = json.loads(fit("--objective l1-regression --target y --json").stdout)
    assert answer["coefficients"] == pytest.approx({"a": 2, "b": -1})
    assert json.loads(fit("--objective l2-regression --json").stdout)["target"] == "b"
    table = fit("--objective l1-regression --target y").stdout
    assert table.split()[-6:] == ["a", "2", "b", "-1", "(intercept)", "5"]


def test_cur(fit):
    answer = json.loads(fit("--objective cur:j=1:columns=1:rows=1 --json").stdout)
    assert (answer["columns"], answer["rows"]) == (["y"], [[900, 2, 2]])
    assert "Columns: 'y'" in fit("--objective cur:j=1:columns=1:rows=1").stdout


@pytest.mark.parametrize("objective", ["subspace:j=2", "flats:j=2:z=3"])
def test_a_plane_among_outliers(fit, objective):
    answer = json.loads(fit(f"--objective {objective} --k 1 --outliers 0.05 --json").stdout)
    assert answer["cost"] == pytest.approx(0, abs=1e-6)


def test_medoids(fit):
    answer = json.loads(fit("--objective k-median:metric=chebyshev --k 2 --json").stdout)
    assert all(tuple(cluster["center"]) in ROWS for cluster in answer["clusters"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--target y", "a target needs a regression"),
        ("--objective l1-regression --target z", "not one of the fields: y, a, b"),
        ("--objective cur:j=1 --plot out.png", "--plot draws clusters"),
    ],
)
def test_refusals(fit, options, cause):
    result = fit(options)
    assert result.exit_code and cause in result.stderr
