"""Each point's nearest flat. A flat is an anchor (d,) and an orthonormal basis (j, d)."""

import numpy as np

from coreset_core.arrays import Floats, Ints, Points
from coreset_core.kernels.jit import helper, kernel
from coreset_core.kernels.lanes import WIDTH, load, splat, store, where_less

_PAIR = 2 * WIDTH  # points searched at once: two vectors hide each other's latency
_TILE = 4 * _PAIR


@helper
def _scan(tile: Floats, anchors: Floats, bases: Floats, found: Floats) -> None:
    """Label a tile's columns. Differences are taken first, so a far origin costs no precision."""
    k, j, d = bases.shape
    for at in range(0, _TILE, _PAIR):
        best_a = best_b = splat(np.inf)
        label_a = label_b = splat(0.0)
        for flat in range(k):
            sum_a = sum_b = splat(0.0)
            for column in range(d):
                anchor = splat(anchors[flat, column])
                gap_a = load(tile, column * _TILE + at) - anchor
                gap_b = load(tile, column * _TILE + at + WIDTH) - anchor
                sum_a = sum_a + gap_a * gap_a
                sum_b = sum_b + gap_b * gap_b
            for axis in range(j):
                along_a = along_b = splat(0.0)
                for column in range(d):
                    anchor, unit = splat(anchors[flat, column]), splat(bases[flat, axis, column])
                    along_a = along_a + (load(tile, column * _TILE + at) - anchor) * unit
                    along_b = along_b + (load(tile, column * _TILE + at + WIDTH) - anchor) * unit
                sum_a = sum_a - along_a * along_a
                sum_b = sum_b - along_b * along_b
            label_a = where_less(sum_a, best_a, splat(flat), label_a)
            label_b = where_less(sum_b, best_b, splat(flat), label_b)
            best_a = where_less(sum_a, best_a, sum_a, best_a)
            best_b = where_less(sum_b, best_b, sum_b, best_b)
        store(found, at, label_a)
        store(found, at + WIDTH, label_b)


@kernel
def label_rows(points: Points, columns: Ints, anchors: Floats, bases: Floats, labels: Ints) -> None:
    """The nearest flat, judged by `columns` alone; the flats are given in those columns."""
    tile, found = np.zeros((len(columns), _TILE)), np.empty(_TILE)
    for start in range(0, len(points), _TILE):
        rows = min(_TILE, len(points) - start)
        for at in range(len(columns)):
            column = np.uint64(columns[at])
            for row in range(rows):
                tile[at, row] = points[np.uint64(start + row), column]
        _scan(tile, anchors, bases, found)
        for row in range(rows):
            labels[np.uint64(start + row)] = int(found[row])


@kernel
def measure_rows(points: Points, anchors: Floats, bases: Floats, labels: Ints, out: Floats) -> None:
    """Squared distance to each row's own flat, from the residual itself, so nothing cancels."""
    j, d = bases.shape[1:]
    if j == 0:
        for row in range(len(points)):
            flat, squared = np.uint64(labels[row]), 0.0
            for column in range(d):
                gap = points[row, column] - anchors[flat, column]
                squared += gap * gap
            out[row] = squared
        return
    rest = np.empty(d)
    for row in range(len(points)):
        flat, squared = np.uint64(labels[row]), 0.0
        for column in range(d):
            rest[column] = points[row, column] - anchors[flat, column]
        for axis in range(j):
            along = squared = 0.0
            for column in range(d):
                along += rest[column] * bases[flat, axis, column]
            for column in range(d):
                rest[column] -= along * bases[flat, axis, column]
                squared += rest[column] * rest[column]
        out[row] = squared
