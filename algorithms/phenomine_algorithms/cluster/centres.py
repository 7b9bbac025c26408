"""What clustering around centres needs of each metric."""

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints, blocks
from phenomine_algorithms.cluster.distances import CORRELATIONS, Metric, unit_profiles


def as_points(rows: Floats, metric: Metric) -> Floats:
    """Complete rows in the space where their centres lie: on the unit sphere for a correlation."""
    return unit_profiles(rows, metric) if metric in CORRELATIONS else np.ascontiguousarray(rows)


def remoteness(points: Floats, centres: Floats, metric: Metric) -> Floats:
    """Centres x points, rising with the distance; each column may be off by a constant."""
    if metric == "manhattan":
        from scipy.spatial.distance import cdist

        return cdist(centres, points, "cityblock")
    centres = centres.astype(points.dtype, copy=False)
    found = -centres @ points.T
    found += np.vecdot(centres, centres)[:, None] / 2
    return found


def lowest_rows(scores: Floats) -> Ints:
    """`argmin` of each column, which NumPy itself does several times more slowly when the columns are short."""
    numbers = np.arange(len(scores), dtype=np.min_scalar_type(len(scores)))
    return ((scores == scores.min(axis=0)) * numbers[:, None]).max(axis=0).astype(np.intp)


def nearest(points: Floats, centres: Floats, metric: Metric) -> Ints:
    bands = blocks(len(points), len(centres), budget=500_000)
    return np.concatenate([lowest_rows(remoteness(points[band], centres, metric)) for band in bands])


def distances_to(points: Floats, centres: Floats, labels: Ints, metric: Metric) -> Floats:
    """Each point's distance from its own centre."""
    found = np.empty(len(points))
    for band in blocks(*points.shape, budget=100_000):
        own = centres[labels[band]]
        if metric in CORRELATIONS:
            found[band] = np.maximum(1 - np.vecdot(points[band], own), 0)
        else:
            own -= points[band]
            found[band] = np.abs(own).sum(axis=1) if metric == "manhattan" else np.sqrt(np.vecdot(own, own))
    return found


def on_sphere(centres: Floats, metric: Metric) -> Floats:
    if metric not in CORRELATIONS:
        return centres
    return centres / np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-30)


class Totals:
    """The sum and number of each cluster's points, updated by only the points that change cluster."""

    def __init__(self, points: Floats, count: int) -> None:
        self._points = points
        self.labels = np.full(len(points), -1)
        self.sums, self.sizes = np.zeros((count, points.shape[1])), np.zeros(count)

    def move(self, rows: Ints, labels: Ints) -> int:
        """Give these rows these labels, and say how many changed."""
        changed = self.labels[rows] != labels
        rows, labels, clusters = rows[changed], labels[changed], np.arange(len(self.sizes))[:, None]
        for band in blocks(len(rows), len(self.sizes)):
            flow = (labels[band] == clusters).astype(self._points.dtype) - (self.labels[rows[band]] == clusters)
            self.sums += flow @ self._points[rows[band]]
            self.sizes += flow.sum(axis=1)
        self.labels[rows] = labels
        return len(rows)
