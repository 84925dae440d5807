"""Choose centres among the rows, knowing nothing but distances. No n by n matrix is made."""

from dataclasses import dataclass

import numpy as np

from coreset_core.arrays import Floats, Ints, Points, sum_by
from coreset_core.problems.metrics import Metric
from coreset_core.problems.trimming import trim

_FINALISTS = 6


@dataclass(frozen=True, eq=False)
class Medoids:
    """Weighted rows in a metric space. A solution is an array of centres that are such rows."""

    points: Points
    weights: Floats
    metric: Metric
    rng: np.random.Generator
    ignored: float = 0.0

    def seed(self, k: int, centers: Points | None = None) -> Points:
        """Add centres, drawn by cost, until there are k or nothing costs anything."""
        if centers is None:
            centers = self.points[self._draw(self.weights, 1)]
        distances = self.metric.nearest(self.points, centers)[1]
        while len(centers) < k and (costs := self._kept(distances) * distances).any():
            center = self.points[self._draw(costs, 1)]
            centers = np.concatenate([centers, center])
            np.minimum(distances, self.metric.table(self.points, center)[0], out=distances)
        return centers

    def swap(self, centers: Points, trials: int) -> tuple[Points, float]:
        """Try rows in place of the centre that each best replaces. Returns the cost too."""
        centers, table = centers.copy(), self.metric.table(self.points, centers)
        labels, first, second, cost = self._standing(table)
        chances = self.weights * (first + first @ self.weights / self.weights.sum())
        keys = chances / self.rng.exponential(size=len(chances))  # draws without replacement
        rows = np.resize(np.argsort(-keys), min(trials, 3 * len(keys)) if cost else 0)
        for batch in np.array_split(rows, 1 + len(rows) // 32):
            offers = self.metric.table(self.points, self.points[batch])
            for row, offer in zip(batch, offers, strict=True):
                served = np.minimum(offer, first)
                orphaned = self.weights * (np.minimum(offer, second) - served)
                losses = sum_by(labels, orphaned, len(centers))
                if losses.min() < self.weights @ (first - served) - 1e-12 * cost:
                    centers[losses.argmin()], table[losses.argmin()] = self.points[row], offer
                    labels, first, second, cost = self._standing(table)
        return centers, cost

    def polish(self, centers: Points, rounds: int) -> Points:
        """Move each centre to the best row of its cluster, and assign again."""
        for _ in range(rounds):
            labels, distances = self.metric.nearest(self.points, centers)
            kept, before, centers = self._kept(distances), centers, centers.copy()
            for cluster in np.unique(labels[kept > 0]):
                rows = np.flatnonzero((labels == cluster) & (kept > 0))
                centers[cluster] = self._best(self.points[rows], kept[rows], centers[cluster])
            if np.array_equal(before, centers):
                break
        return centers

    def _best(self, members: Points, weights: Floats, center: Points) -> Points:
        """A knock-out: ever fewer candidates are judged on ever more of the members."""
        candidates, judges = members, 16
        while len(candidates) > _FINALISTS:
            costs = self.metric.table(candidates, members[self._draw(weights, judges)]).sum(axis=0)
            survivors = np.argsort(costs, kind="stable")[: max(len(costs) // 4, _FINALISTS)]
            candidates, judges = candidates[survivors], 3 * judges
        candidates = np.concatenate([center[None], candidates])
        best: Points = candidates[np.argmin(self.metric.table(members, candidates) @ weights)]
        return best

    def _standing(self, table: Floats) -> tuple[Ints, Floats, Floats, float]:
        """Each row's centre, its distance to that and to the next, and the cost."""
        labels, every = table.argmin(axis=0), np.arange(table.shape[1])
        first = table[labels, every]
        table[labels, every] = np.inf
        second = table.min(axis=0)
        table[labels, every] = first
        kept = self._kept(first)
        # Beyond the farthest row that counts, a row would be ignored instead of paid for.
        cap = first[kept > 0].max() if self.ignored else np.inf
        return labels, np.minimum(first, cap), np.minimum(second, cap), float(kept @ first)

    def _kept(self, distances: Floats) -> Floats:
        return trim(distances * distances, self.weights, self.ignored)

    def _draw(self, chances: Floats, count: int) -> Ints:
        running = np.cumsum(chances)
        return np.asarray(np.searchsorted(running, (1 - self.rng.random(count)) * running[-1]))
