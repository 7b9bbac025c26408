"""The generalised logarithm of Durbin, Hardin, Hawkins and Rocke (2002)."""

import numpy as np

from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.normalize.standardize import moments
from phenomine_algorithms.progress import SILENT, Progress

_MOST_VALUES = 150_000


def glog(values: Floats, a: float, c: float) -> Floats:
    """ln(y - a + sqrt((y - a)² + c)), in a form that keeps its digits far below a."""
    return np.arcsinh((values - a) / np.sqrt(c)) + np.log(c) / 2


def estimate_glog(
    values: Floats, a: float | None = None, c: float | None = None, progress: Progress = SILENT
) -> tuple[float, float]:
    """The a and c that are not given, by maximum likelihood of one variance for all features (columns).

    Features that truly change would pass for noise, so the most variable tenth at each intensity is then left out.
    """
    if a is not None and c is not None:
        return a, c
    from scipy.optimize import minimize

    means, variances = moments(values)
    usable = np.flatnonzero(variances > 0)
    if len(usable) < 10:
        raise InputError("Estimating a and c needs two samples and ten genes that vary. Type them instead.", field="a")
    usable = usable[np.argsort(means[usable], kind="stable")]
    usable = usable[:: max(1, min(len(usable) // 500, len(usable) * len(values) // _MOST_VALUES))]
    sample, dimmest = values[:, usable], usable[: len(usable) // 5 + 1]
    floor, noise = float(np.median(means[dimmest])), float(np.sqrt(np.median(variances[dimmest])))

    def unpack(point: Floats) -> tuple[float, float]:
        found_c = (noise * np.exp(np.clip(point[1], -8, 12))) ** 2
        return float(floor + noise * point[0]) if a is None else a, float(found_c) if c is None else c

    def misfit(point: Floats, genes: Floats) -> float:
        progress.report(0.5)
        shift, constant = unpack(point)
        slopes = np.nanmean(np.log((genes - shift) ** 2 + constant))
        return float(np.log(moments(glog(genes, shift, constant))[1].mean()) + slopes)

    point = np.array([0.0, 1.5])
    for _ in range(2):
        simplex = point + np.array([[0, 0], [-1, 0], [0, 0.5]])
        options = {"initial_simplex": simplex, "xatol": 0.005, "fatol": 1e-6}
        point = minimize(misfit, point, (sample,), "Nelder-Mead", options=options).x
        strata = np.array_split(moments(glog(sample, *unpack(point)))[1], 5)
        sample = sample[:, np.concatenate([each <= np.quantile(each, 0.9) for each in strata])]
    return unpack(point)
