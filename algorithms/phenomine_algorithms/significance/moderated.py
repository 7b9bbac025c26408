"""Moderated t and F tests (Smyth 2004), as limma's `eBayes`."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.significance.linear_model import LinearFit


@dataclass(frozen=True)
class Moderated:
    statistic: Floats  # t for one tested column, and F for several
    p: Floats
    df: Floats
    prior_df: float
    prior_variance: Floats


def moderated_test(fit: LinearFit, *, trend: bool = False, borrow: bool = True) -> Moderated:
    """Test with each variance pulled towards the features' common one; with `trend`, towards that at its mean.

    Without `borrow` these are the ordinary tests.
    """
    prior_df, prior = _prior(fit, trend) if borrow else (0.0, np.zeros(len(fit.df)))
    df = np.minimum(fit.df + prior_df, fit.df.sum())
    weight = np.divide(fit.df, fit.df + prior_df, out=np.zeros(len(df)), where=fit.df > 0)
    variance = weight * np.nan_to_num(fit.variance) + (1 - weight) * prior
    tested = len(fit.coefficients)
    f = np.divide(fit.explained / tested, variance, out=np.full(len(df), np.nan), where=(variance > 0) & (df > 0))
    if tested > 1:
        return Moderated(f, special.fdtrc(tested, df, f), df, prior_df, prior)
    return Moderated(np.sign(fit.coefficients[0]) * np.sqrt(f), 2 * special.stdtr(df, -np.sqrt(f)), df, prior_df, prior)


def _prior(fit: LinearFit, trend: bool) -> tuple[float, Floats]:
    """The scaled F distribution whose log has the moments of the log variances."""
    usable = fit.df > 0
    variances = fit.variance[usable]
    if len(variances) < 2 or not variances.any():
        return 0.0, np.zeros(len(usable))
    variances = np.maximum(variances, 1e-5 * (np.median(variances) or 1))
    halves, which = np.unique(fit.df[usable] / 2, return_inverse=True)
    logs = np.log(variances) + (np.log(halves) - special.digamma(halves))[which]
    centre, parameters = np.full(len(usable), logs.mean()), 1
    if trend and len(np.unique(fit.mean[usable])) >= 30:
        basis = _natural_spline(np.nan_to_num(fit.mean), np.quantile(fit.mean[usable], np.linspace(0, 1, 4)))
        weights, _, rank, _ = np.linalg.lstsq(basis[usable], logs)
        centre, parameters = basis @ weights, int(rank)
    excess = ((logs - centre[usable]) ** 2).sum() / (len(logs) - parameters) - special.polygamma(1, halves)[
        which
    ].mean()
    if excess <= 0:
        return np.inf, np.exp(centre) if parameters > 1 else np.full(len(usable), variances.mean())
    half = _inverse_trigamma(excess)
    return 2 * half, np.exp(centre + special.digamma(half) - np.log(half))


def _natural_spline(x: Floats, knots: Floats) -> Floats:
    knots = np.unique(knots)
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    ramps = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, ramps[:, :-1] - ramps[:, -1:]])


def _inverse_trigamma(value: float) -> float:
    """Newton's method on the reciprocal, which is nearly straight."""
    x = 0.5 + 1 / value
    for _ in range(50):
        trigamma = special.polygamma(1, x)
        x += (step := trigamma * (1 - trigamma / value) / special.polygamma(2, x))
        if abs(step) < 1e-10 * x:
            break
    return float(x)
