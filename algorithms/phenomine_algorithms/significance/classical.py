"""Tests of each feature alone: Welch's, Wilcoxon's, and by permutation.

Groups are codes from 0. One group is tested against 0; two give a statistic that is positive where the second is
higher; more give the test's analysis of variance. Features with too few values get NaN.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from phenomine_algorithms.arrays import Floats, Ints, blocks
from phenomine_algorithms.progress import SILENT, Progress
from phenomine_algorithms.significance.linear_model import gap_patterns

_LARGEST_EXACT = 49  # as in R


def welch_test(values: Floats, groups: Ints, progress: Progress = SILENT) -> tuple[Floats, Floats]:
    def test(samples: list[Floats]) -> Any:
        if len(samples) == 1:
            return stats.ttest_1samp(samples[0], 0)
        return (
            stats.ttest_ind(*samples[::-1], equal_var=False)
            if len(samples) == 2
            else stats.f_oneway(*samples, equal_var=False)
        )

    return _by_pattern(values, groups, test, 2, progress)


def rank_test(values: Floats, groups: Ints, progress: Progress = SILENT) -> tuple[Floats, Floats]:
    """Signed-rank V, rank-sum W or Kruskal-Wallis H. As in R, p is exact for small groups without ties."""

    def test(samples: list[Floats]) -> Any:
        if len(samples) > 2:
            return stats.kruskal(*samples)
        pooled = np.vstack([np.abs(samples[0]), 0 * samples[0][:1]] if len(samples) == 1 else samples)
        exact = np.diff(np.sort(pooled, axis=0), axis=0).all(axis=0) & (max(map(len, samples)) <= _LARGEST_EXACT)
        found = np.empty((2, pooled.shape[1]))
        for method, chosen in (("exact", exact), ("asymptotic", ~exact)):
            if chosen.any() and len(samples) == 2:
                found[:, chosen] = stats.mannwhitneyu(samples[1][:, chosen], samples[0][:, chosen], method=method)
            elif chosen.any():
                above = stats.wilcoxon(samples[0][:, chosen], alternative="greater", method="asymptotic").statistic
                found[:, chosen] = above, stats.wilcoxon(samples[0][:, chosen], correction=True, method=method).pvalue
        return found

    return _by_pattern(values, groups, test, 1, progress)


def permutation_test(
    values: Floats, groups: Ints, permutations: int, seed: int, progress: Progress = SILENT
) -> tuple[Floats, Floats]:
    """The share of each feature's variation that the groups explain, and how often shuffled groups explain as much.

    One group has its signs flipped instead. The observed order counts as one shuffle, so p is never 0.
    """
    rng, count = np.random.default_rng(seed), int(groups.max()) + 1
    shares, p = np.full((2, values.shape[1]), np.nan)
    for rows, columns in gap_patterns(values, progress):
        block, codes = values[:, columns][rows], groups[rows]
        if not (sizes := np.bincount(codes, minlength=count)).all():
            continue
        block = block - block.mean(axis=0) * (count > 1)
        hits, observed = np.zeros(block.shape[1]), np.zeros(block.shape[1])
        for band in blocks(permutations + 1, max(block.shape) * count, budget=1_000_000):
            progress.check()
            if count == 1:
                weights = rng.choice([-1.0, 1.0], (band.stop - band.start, 1, len(codes)))
            else:
                shuffled = rng.permuted(np.tile(codes, (band.stop - band.start, 1)), axis=1)
                weights = (shuffled[:, None] == np.arange(count)[:, None]).astype(float)
            if not band.start:
                weights[0] = codes == np.arange(count)[:, None]
            totals = ((weights / np.sqrt(sizes)[:, None]).reshape(-1, len(codes)) @ block).reshape(
                len(weights), count, -1
            )
            between = np.einsum("ijk,ijk->ik", totals, totals)
            observed = observed if band.start else between[0]
            hits += (between >= observed * (1 - 1e-10)).sum(axis=0)
        varies = np.ptp(block, axis=0) > 0
        shares[columns] = np.divide(observed, (block**2).sum(axis=0), out=np.full(len(hits), np.nan), where=varies)
        p[columns] = np.where(varies, hits / (permutations + 1), np.nan)
    return shares, p


def _by_pattern(
    values: Floats, groups: Ints, test: Callable[[list[Floats]], Any], least: int, progress: Progress
) -> tuple[Floats, Floats]:
    found = np.full((2, values.shape[1]), np.nan)
    for rows, columns in gap_patterns(values, progress):
        members = [rows & (groups == group) for group in range(groups.max() + 1)]
        if min(map(np.count_nonzero, members)) >= least:
            block = values[:, columns]
            if len(varying := np.flatnonzero(np.ptp(block[rows], axis=0))):
                with warnings.catch_warnings(action="ignore"):  # about groups without spread, which are masked below
                    outcome = test([block[np.ix_(each, varying)] for each in members])
                found[:, np.arange(values.shape[1])[columns][varying]] = outcome[0], outcome[1]
    found[:, ~np.isfinite(found[0])] = np.nan
    return found[0], found[1]
