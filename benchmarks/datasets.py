"""Points to measure on: real ones from a folder, or the shipped and generated ones."""

import gzip
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import numpy as np

from coreset_core import CoresetStream

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
BATCH = 8192


def harbor() -> np.ndarray:
    """Ship positions, in metres east and north."""
    with gzip.open(str(files("coreset_service") / "data/harbor.csv.gz"), "rt") as lines:
        degrees = np.loadtxt(lines, delimiter=",", skiprows=1, usecols=(2, 3))
    return (degrees - degrees.mean(axis=0)) * [84_400, 111_200]


def mixture(n: int, d: int, seed: int = 0) -> np.ndarray:
    """Forty heavy-tailed clusters of very different weights and widths."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(40, n, p=rng.dirichlet(np.full(40, 0.5)))
    noise = rng.standard_normal((n, d), np.float32) / np.sqrt(rng.chisquare(5, (n, 1)) / 5)
    points = (rng.normal(size=(40, d)) * 4)[labels] + noise * rng.lognormal(0, 0.5, (40, 1))[labels]
    return points.astype(np.float32)


def fashion() -> np.ndarray:
    images = sorted(FASHION.glob("*images-idx3-ubyte.gz"), reverse=True)
    pixels = b"".join(gzip.decompress(file.read_bytes())[16:] for file in images)
    return np.frombuffer(pixels, np.uint8).reshape(-1, 784)


def datasets(folder: Path | None, names: list[str]) -> Iterator[tuple[str, np.ndarray]]:
    """Those of `names` that the folder has, and fashion if it is installed; else the built-in."""
    makers = {
        "harbor": harbor,
        "mixture-4": lambda: mixture(300_000, 4),
        "mixture-32": lambda: mixture(300_000, 32),
        "mixture-384": lambda: mixture(70_000, 384),
    }
    if folder:
        makers = {path.stem: lambda p=path: np.load(p)["X"] for path in folder.glob("*.npz")}
        makers |= {"fashion": fashion} if FASHION.exists() else {}
    for name in [name for name in names if name in makers] or sorted(makers):
        yield name, np.ascontiguousarray(makers[name](), np.float32)


def drifting(points: np.ndarray, total: float) -> np.ndarray:
    """Copies of the points, about `total` rows in all, that double in size and move away."""
    copies, shift = max(round(total / len(points)), 1), 4 * points.std(axis=0)
    stream = np.empty((copies, *points.shape), np.float32)
    for copy, progress in zip(stream, np.linspace(0, 1, copies, dtype=np.float32), strict=True):
        copy[:] = points * (1 + progress) + progress * shift
    return stream.reshape(-1, points.shape[1])


def batches(points: np.ndarray, rows: int = BATCH) -> Iterator[np.ndarray]:
    return (points[start : start + rows] for start in range(0, len(points), rows))


def streamed(points: np.ndarray, rows: int = BATCH, **settings: object) -> CoresetStream:
    stream = CoresetStream(**settings)
    for batch in batches(points, rows):
        stream.update(batch)
    return stream
