"""Error under stress beside offline sensitivity sampling, and the worth of the error estimate."""

import statistics
from collections.abc import Iterator

import numpy as np

import judge
from coreset_core import CoresetStream, parse_objective
from datasets import datasets, drifting, mixture, streamed
from harness import heading, options, row

THREE = ["k-median", "k-means", "k-line"]


def report(
    case: str, data: np.ndarray, stream: CoresetStream, objective: str, runs: int = 3
) -> None:
    k, coreset = 5 if objective == "k-line" else stream.k, stream.coreset()
    error = judge.error(data, coreset.points, coreset.weights, k, objective)
    baseline = judge.baseline_error(data, stream.size, k, objective, runs)
    row(case, objective, f"{error:.3%}", f"{baseline:.2%}", f"{baseline / error:.1f}x")


def hard_instances(n: int) -> Iterator[tuple[str, np.ndarray]]:
    rng, ordinary = np.random.default_rng(0), mixture(n, 3)
    outliers = ordinary.copy()
    outliers[rng.integers(n, size=5)] = rng.normal(size=(5, 3)) * 1e7
    yield "5 far outliers", outliers
    sizes = np.maximum(n >> np.arange(1, 21), 1)
    places = np.repeat(rng.normal(size=(20, 3)) * 1e5, sizes, axis=0)
    yield "sizes that halve", rng.permutation(places + rng.normal(size=places.shape))
    yield "20 far points last", np.concatenate([ordinary, rng.normal(size=(20, 3)) + 1e5])


def stress(sets: dict[str, np.ndarray], quick: bool) -> None:
    heading("Case", "Objective", "Error", "Sensitivity sampling", "Gain")
    for name, data in sets.items():
        merged = CoresetStream()
        for seed, part in enumerate(np.array_split(data[np.argsort(data[:, 0])], 16)):
            merged.merge(streamed(part, seed=seed))
        report(f"{name}, 16 slices merged", data, merged, "k-median")
        shared = streamed(data, objectives=THREE)
        for objective in THREE:
            report(f"{name}, three objectives", data, shared, objective)
        report(f"{name}, k=100, size 20,000", data, streamed(data, k=100), "k-median")
    name, data = next(iter(sets.items()))
    long = drifting(data, 1e5 if quick else 5e7)
    report(f"{name}, drifting, {len(long) / 1e6:.0f} M", long, streamed(long), "k-median", runs=1)
    for name, data in hard_instances(50_000 if quick else 1_000_000):
        for objective in THREE[:2]:
            report(name, data, streamed(data, objectives=[objective]), objective)


def estimates(sets: dict[str, np.ndarray], seeds: int) -> None:
    heading("Error estimate on", "Runs", "Covers the true error", "Median estimate / error")
    ratios: dict[str, list[float]] = {}
    for name, data in sets.items():
        for objective, seed in [(o, seed) for o in THREE for seed in range(seeds)]:
            stream = streamed(data, objectives=[objective], seed=seed)
            solution = stream.solve(k=5 if objective == "k-line" else 20)
            true = judge.cost(data, solution.flats, parse_objective(objective).z)
            error = max(abs(solution.cost / true - 1), 1e-15)
            ratios.setdefault(name, []).append(solution.estimated_error / error)
    ratios["all"] = [ratio for found in ratios.values() for ratio in found]
    for name, found in ratios.items():
        row(
            name,
            len(found),
            f"{np.mean(np.array(found) >= 1):.0%}",
            f"{statistics.median(found):.1f}x",
        )


def main() -> None:
    given = options(__doc__)
    names = [
        "flights",
        "china",
        "cities",
        "kdd99",
        "lidar",
        "harbor",
        "retina",
        "mixture-4",
        "mixture-32",
    ]
    sets = {
        name: data[: 80_000 if given.quick else None] for name, data in datasets(given.data, names)
    }
    if "estimates" not in given.only:
        stress(dict(list(sets.items())[: 1 if given.quick else 2]), given.quick)
    if "stress" not in given.only:
        name, data = next(iter(sets.items()))
        estimates(sets | {f"{name}, drifting": drifting(data, 4e6)}, 1 if given.quick else 4)


if __name__ == "__main__":
    main()
