"""Slow, obvious NumPy twins of the kernels, and a judge of coresets that shares no product code."""

import numpy as np


def squared_distances(points, anchors, bases):
    """(n, k) squared distances from points to flats."""
    gaps = np.asarray(points, float)[:, None] - anchors
    along = np.einsum("nkd,kjd->nkj", gaps, bases)
    return np.square(gaps - np.einsum("nkj,kjd->nkd", along, bases)).sum(axis=2)


def cost(points, weights, anchors, bases, z):
    pieces = np.array_split(points, len(points) // 20_000 + 1)
    each = np.concatenate([squared_distances(p, anchors, bases).min(axis=1) for p in pieces])
    return float(np.sum(each ** (z / 2) * (1 if weights is None else weights)))


def random_bases(rng, k, j, d):
    return np.ascontiguousarray(np.linalg.qr(rng.normal(size=(k, d, j)))[0].swapaxes(1, 2))


def worst_error(points, coreset, k, j, z, queries=6):
    """The largest relative cost error over flats through random points, of data and of coreset."""
    rng, worst = np.random.default_rng(1), 0.0
    for source in [points, coreset.points] * (queries // 2):
        anchors = source[rng.integers(len(source), size=k)].astype(float)
        flats = anchors, random_bases(rng, k, j, points.shape[1]), z
        ratio = cost(coreset.points, coreset.weights, *flats) / cost(points, None, *flats)
        worst = max(worst, ratio - 1, 1 / ratio - 1)
    return worst


def descend(points, weights, labels, anchors, bases, z):
    """One reweighted least-squares step: the weighted mean, and one subspace iteration."""
    squared = squared_distances(points, anchors, bases)[np.arange(len(points)), labels]
    pulls, anchors, bases = weights * squared ** (z / 2 - 1), anchors.copy(), bases.copy()
    for flat in np.unique(labels):
        rows = labels == flat
        anchors[flat] = np.average(points[rows], axis=0, weights=pulls[rows])
        gaps = points[rows] - anchors[flat]
        bases[flat] = np.linalg.qr((gaps.T * pulls[rows]) @ gaps @ bases[flat].T)[0].T
    return anchors, bases


def trimmed(squared, weights, ignored):
    """The weights that are left when the farthest `ignored` weight is dropped."""
    order, kept = np.argsort(-squared), weights.copy()
    kept[order] = np.clip(np.cumsum(weights[order]) - ignored, 0, weights[order])
    return kept


def split_strata(table, importance, quota):
    """Sets of rows: split the riskiest at the mean of its widest column, `quota` - 1 times."""

    def moments(rows):
        mean = np.average(table[rows], axis=0, weights=importance[rows])
        return mean, np.average((table[rows] - mean) ** 2, axis=0, weights=importance[rows])

    strata = [np.arange(len(table))]
    while len(strata) < quota:
        risks = [importance[rows].sum() * np.sqrt(moments(rows)[1].sum()) for rows in strata]
        rows = strata.pop(int(np.argmax(risks)))
        mean, variance = moments(rows)
        below = table[rows, variance.argmax()] < mean[variance.argmax()]
        strata += [rows[below], rows[~below]]
    return {frozenset(rows.tolist()) for rows in strata}


def runs(cells, importance, weights, spacing):
    """Each row's run: rows of one cell and octave of importance, until they are heavy enough."""
    open_runs, masses, owners = {}, [], []
    for cell, value, weight in zip(cells, importance, weights, strict=True):
        slot, alone = (cell, int(np.floor(np.log2(value)))), weight * value >= spacing
        run = len(masses) if alone else open_runs.setdefault(slot, len(masses))
        masses += [0.0] * (run == len(masses))
        masses[run] += weight
        owners.append(run)
        if not alone and masses[run] * value >= spacing:
            del open_runs[slot]
    return np.array(owners), np.array(masses)
