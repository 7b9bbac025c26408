"""False discovery rates. Missing p-values stay missing, and do not count as tests."""

import numpy as np

from phenomine_algorithms.arrays import Floats

_CUTS = np.linspace(0.05, 0.95, 19)
_FEWEST_FOR_NULL_SHARE = 100


def benjamini_hochberg(p: Floats) -> Floats:
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    q = np.full(len(p), np.nan)
    q[order] = np.minimum.accumulate((p[order] * len(order) / np.arange(1, len(order) + 1))[::-1])[::-1]
    return q


def null_share(p: Floats) -> float:
    """Storey's π0, as the qvalue package estimates it; Storey's q is this times Benjamini and Hochberg's.

    It is 1 where there are too few p-values, or too few large ones, to estimate it from.
    """
    p = np.sort(p[~np.isnan(p)])
    if len(p) < _FEWEST_FOR_NULL_SHARE or p[-1] < _CUTS[-1]:
        return 1.0
    estimates = (len(p) - np.searchsorted(p, _CUTS)) / (len(p) * (1 - _CUTS))
    smoothed = float(_SMOOTHER[-1] @ estimates)
    return smoothed if 0 < smoothed < 1 else 1.0


def _smoothing_spline(points: int, df: float) -> Floats:
    """The matrix that smooths evenly spaced values with a cubic spline of `df` degrees of freedom."""
    second = np.diff(np.eye(points), 2, axis=0)
    overlap = (4 * np.eye(points - 2) + np.eye(points - 2, k=1) + np.eye(points - 2, k=-1)) / 6
    roughness, shapes = np.linalg.eigh(second.T @ np.linalg.solve(overlap, second))
    penalty = 1.0
    for _ in range(60):
        penalty *= ((1 / (1 + penalty * roughness)).sum() / df) ** 4
    return shapes / (1 + penalty * roughness) @ shapes.T


_SMOOTHER = _smoothing_spline(len(_CUTS), 3)
