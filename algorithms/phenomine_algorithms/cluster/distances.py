"""Distances between the rows of a matrix, with R's treatment of missing values."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints, blocks
from phenomine_algorithms.normalize.standardize import Standardizer, moments
from phenomine_algorithms.progress import SILENT, Progress
from phenomine_algorithms.ranks import ranks

Metric = Literal["euclidean", "manhattan", "pearson", "spearman", "cosine"]
CORRELATIONS = ("pearson", "spearman", "cosine")

_Rows = slice | Ints
_Between = Callable[[_Rows, _Rows], Floats]


def unit_profiles(rows: Floats, metric: Metric) -> Floats:
    """Vectors whose products are the rows' correlations. A constant row becomes 0: it correlates with nothing."""
    rows = ranks(rows) if metric == "spearman" else rows
    means, variances = moments(rows.T)
    lengths = np.sqrt(variances * (rows.shape[1] - 1))
    if metric == "cosine":
        means, lengths = 0 * means, np.sqrt(np.nansum(rows * rows, axis=1))
    profiles = np.subtract(rows, means[:, None], order="C")
    profiles *= np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)[:, None]
    return profiles


def distances_between(rows: Floats, metric: Metric) -> _Between:
    """A function from two sets of rows to their distances; NaN, or no correlation, if they share no column."""
    gaps = bool(np.isnan(rows.sum()))
    if metric in CORRELATIONS:
        return _correlation_with_gaps(rows, metric) if gaps else _correlation(rows, metric)
    return _euclidean(rows, gaps) if metric == "euclidean" else _manhattan(rows, gaps)


def distance_matrix(rows: Floats, metric: Metric, progress: Progress = SILENT) -> Floats:
    """All distances between rows, as a square matrix. Correlation distances are 1 - r.

    A pair is compared where both are measured, as by R's `dist` and `cor(use = "pairwise")`, except that Spearman
    ranks each row once. A pair with nothing to compare gets no correlation, or the largest distance seen.
    """
    between, count = distances_between(rows, metric), len(rows)
    matrix = np.empty((count, count))
    # Tiles stay in the cache while they are mirrored, and each takes well under the time allowed for Cancel.
    side = int(np.clip(np.sqrt((2e7 if metric == "manhattan" else 1e9) / rows.shape[1]), 8, 512))
    bands = blocks(count, 1, budget=side)
    for first, second in progress.each([(a, b) for i, a in enumerate(bands) for b in bands[i:]]):
        tile = between(first, second)
        matrix[first, second] = tile
        matrix[second, first] = np.minimum(tile, tile.T) if first == second else tile.T
    np.fill_diagonal(matrix, 0)
    if np.isnan(rows.sum()):
        largest = np.fmax.reduce(matrix, axis=None)
        for band in bands:
            np.nan_to_num(matrix[band], copy=False, nan=largest)
    return matrix


def _correlation(rows: Floats, metric: Metric) -> _Between:
    profiles = unit_profiles(rows, metric)
    return lambda a, b: np.clip(1 - profiles[a] @ profiles[b].T, 0, 2)


def _correlation_with_gaps(rows: Floats, metric: Metric) -> _Between:
    measured = (~np.isnan(rows)).astype(float)
    values = np.nan_to_num(unit_profiles(rows, metric))
    squares = values**2

    def between(a: _Rows, b: _Rows) -> Floats:
        shared = np.inf if metric == "cosine" else np.maximum(measured[a] @ measured[b].T, 1)  # cosine does not centre
        sum_a, sum_b = values[a] @ measured[b].T, measured[a] @ values[b].T
        spread_a = squares[a] @ measured[b].T - sum_a**2 / shared
        spread_b = measured[a] @ squares[b].T - sum_b**2 / shared
        covariance = values[a] @ values[b].T - sum_a * sum_b / shared
        varies = np.minimum(spread_a, spread_b) > 1e-14
        correlation = np.divide(covariance, np.sqrt(np.abs(spread_a * spread_b)), out=0 * covariance, where=varies)
        return np.clip(1 - correlation, 0, 2)

    return between


def _scaled_up(totals: Floats, measured_a: Floats, measured_b: Floats) -> Floats:
    """Sums over the shared columns, scaled to the full number of columns."""
    shared = measured_a @ measured_b.T
    return np.divide(totals * measured_a.shape[1], shared, out=np.full(totals.shape, np.nan), where=shared > 0)


def _euclidean(rows: Floats, gaps: bool) -> _Between:
    # Centring keeps the subtraction of large squares from losing digits.
    values = np.ascontiguousarray(Standardizer.fit(rows, scale=False).apply(rows))
    if not gaps:
        lengths = np.einsum("ij,ij->i", values, values)
        return lambda a, b: np.sqrt(np.maximum(lengths[a][:, None] + lengths[b] - 2 * (values[a] @ values[b].T), 0))
    measured, squares = (~np.isnan(rows)).astype(float), values**2

    def between(a: _Rows, b: _Rows) -> Floats:
        totals = squares[a] @ measured[b].T + measured[a] @ squares[b].T - 2 * (values[a] @ values[b].T)
        return np.sqrt(_scaled_up(np.maximum(totals, 0), measured[a], measured[b]))

    return between


def _manhattan(rows: Floats, gaps: bool) -> _Between:
    from scipy.spatial.distance import cdist

    values = np.ascontiguousarray(np.nan_to_num(rows))
    if not gaps:
        return lambda a, b: cdist(values[a], values[b], "cityblock")
    missing = np.isnan(rows).astype(float)
    sizes = np.abs(values)

    def between(a: _Rows, b: _Rows) -> Floats:
        # Zeros stand in the gaps, so each value that faces a gap was counted once too often.
        totals = cdist(values[a], values[b], "cityblock") - sizes[a] @ missing[b].T - missing[a] @ sizes[b].T
        return _scaled_up(np.maximum(totals, 0), 1 - missing[a], 1 - missing[b])

    return between
