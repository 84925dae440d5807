"""Regression, metric k-median, subspaces and CUR, beside tools that hold all the rows."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import kmedoids
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.linear_model import QuantileRegressor
from statsmodels.regression.quantile_regression import QuantReg

from coreset_core import CoresetStream

BATCH = 50_000
SCIPY_METRICS = {"manhattan": "cityblock", "chebyshev": "chebyshev", "hamming": "hamming"}
Row = tuple[str, float, str, float | None, float | None]  # case, seconds, peer, its seconds, excess


def timed(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        began, result = time.perf_counter(), work()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds), result


def ours(points: np.ndarray, objective: str, repeats: int, k: int = 20) -> tuple[float, Any]:
    def stream_and_solve() -> Any:
        stream = CoresetStream(k, [objective])
        for start in range(0, len(points), BATCH):
            stream.update(points[start : start + BATCH])
        return stream.solve()

    stream_and_solve()  # loads the kernels
    return timed(stream_and_solve, repeats)


def load(folder: Path | None, name: str, stand_in: np.ndarray) -> tuple[str, np.ndarray]:
    if folder is None:
        return "synthetic", stand_in
    return name, np.ascontiguousarray(np.load(folder / f"{name}.npz")["X"], np.float64)


def regression(name: str, rows: np.ndarray, repeats: int, with_sklearn: bool) -> Iterator[Row]:
    features, target = rows[:, :-1], rows[:, -1]
    design = np.column_stack([features, np.ones(len(rows))])
    seconds, fit = ours(rows, "l1-regression", repeats)
    peers = {"QuantReg": lambda: design @ QuantReg(target, design).fit(0.5).params}
    if with_sklearn:
        model = QuantileRegressor(alpha=0, solver="highs-ipm")
        peers["QuantileRegressor"] = lambda: model.fit(features, target).predict(features)
    for peer, work in peers.items():
        theirs, fitted = timed(work, repeats if peer == "QuantReg" else 1)
        excess = np.abs(fit.predict(features) - target).sum() / np.abs(fitted - target).sum() - 1
        yield f"l1-regression, {name} {rows.shape}", seconds, peer, theirs, excess


def medoids(name: str, points: np.ndarray, metric: str, repeats: int) -> Row:
    def faster_pam() -> np.ndarray:
        matrix = np.empty((len(points), len(points)), np.float32)
        for at in range(0, len(points), 500):
            matrix[at : at + 500] = cdist(points[at : at + 500], points, SCIPY_METRICS[metric])
        return points[kmedoids.fasterpam(matrix, 10, random_state=0, n_cpu=1).medoids]

    def cost(centers: np.ndarray) -> float:
        return cdist(points, centers, SCIPY_METRICS[metric]).min(axis=1).sum()

    seconds, found = ours(points, f"k-median:metric={metric}", repeats, k=10)
    theirs, best = timed(faster_pam, 1)
    excess = cost(found.centers) / cost(best) - 1
    return f"{metric}, k=10, {name} {points.shape}", seconds, "FasterPAM", theirs, excess


def low_rank(name: str, points: np.ndarray, repeats: int) -> Iterator[Row]:
    theirs, (_, values, _) = timed(lambda: np.linalg.svd(points, full_matrices=False), repeats)
    best, case = np.linalg.norm(values[5:]), f"{name} {points.shape}"
    seconds, flat = ours(points, "subspace:j=5:z=2:origin", repeats)
    error = np.linalg.norm(flat.assign(points)[1])
    yield f"subspace:j=5:z=2:origin, {case}", seconds, "SVD", theirs, error / best - 1
    seconds, cur = ours(points, "cur:j=5", repeats)
    error = np.linalg.norm(points - cur.approximate(points))
    yield f"cur:j=5, {case}", seconds, "SVD", theirs, error / best - 1


def cases(folder: Path | None, quick: bool, with_sklearn: bool) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    n, few, many, repeats = (3000, 500, 5000, 1) if quick else (300_000, 20_000, 1_000_000, 5)
    table = rng.standard_t(3, size=(n, 7))
    table[:, -1] += table[:, :-1].sum(axis=1)
    name, rows = load(folder, "flight_delay", table)
    yield from regression(name, rows, repeats, with_sklearn)
    rare = rows[:30] + 20_000 * np.eye(7)[[0, -1]].sum(axis=0)
    yield from regression(f"{name} and 30 far rows", np.vstack([rows, rare]), repeats, with_sklearn)

    blobs = 5 * rng.normal(size=(10, 4))[rng.integers(10, size=many)] + rng.normal(size=(many, 4))
    for source, metric in (("cities", "manhattan"), ("flights", "chebyshev")):
        name, points = load(folder, source, blobs)
        yield medoids(name, rng.permutation(points)[:few], metric, repeats)
    words = rng.integers(4, size=(10, 24))[rng.integers(10, size=few)]
    words = np.where(rng.random(words.shape) < 0.3, rng.integers(4, size=words.shape), words)
    yield medoids("synthetic", words.astype(float), "hamming", repeats)
    yield medoids("Gaussian", rng.normal(size=(few, 50)), "manhattan", repeats)
    seconds, _ = ours(blobs, "k-median:metric=manhattan", repeats, k=10)
    yield f"manhattan, k=10, synthetic {blobs.shape}", seconds, "none: no matrix fits", None, None

    decaying = rng.normal(size=(n // 3, 100)) / np.arange(1, 101) @ rng.normal(size=(100, 100))
    yield from low_rank(*load(folder, "kdd99", decaying), repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="folder with flight_delay, cities, flights and kdd99 as .npz"
    )
    parser.add_argument(
        "--quick", action="store_true", help="tiny synthetic input, as a smoke test"
    )
    parser.add_argument(
        "--sklearn", action="store_true", help="also QuantileRegressor, which is slow"
    )
    options = parser.parse_args()
    print("| Case | Seconds | Peer | Its seconds | Speed-up | Cost above the peer's |")
    print("|---|--:|---|--:|--:|--:|")
    found = cases(None if options.quick else options.data, options.quick, options.sklearn)
    for case, seconds, peer, theirs, excess in found:
        versus = f"{theirs:.3g} | {theirs / seconds:.1f}x | {excess:+.3%}" if theirs else "| |"
        print(f"| {case} | {seconds:.3g} | {peer} | {versus} |", flush=True)


if __name__ == "__main__":
    main()
