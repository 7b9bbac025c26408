"""One-way analysis of variance for many features at once."""

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints, blocks


def f_statistics(values: Floats, groups: Ints) -> Floats:
    """Each column's F statistic between `groups` (codes from 0), leaving out its missing values.

    With two groups this is the square of Student's t. It is 0 where nothing can be compared.
    """
    members = (np.unique(groups)[:, None] == groups).astype(float)
    # In blocks that stay in the processor's cache.
    return np.concatenate([_block(values[:, own], members) for own in blocks(*values.shape[::-1], budget=100_000)])


def _block(values: Floats, members: Floats) -> Floats:
    shifted = values - values[0]  # keeps the digits, and leaves exact zeros of a constant feature
    counts, sums = members.sum(axis=1, keepdims=True), members @ shifted
    if np.isnan(sums).any():
        measured = ~np.isnan(values)
        shifted = np.where(measured, values - np.fmax.reduce(values, axis=0), 0)
        counts, sums = members @ measured, members @ shifted
    count, measured_groups = counts.sum(axis=0), (counts > 0).sum(axis=0)
    mean = sums.sum(axis=0) / np.maximum(count, 1)
    between = ((sums - counts * mean) ** 2 / np.maximum(counts, 1)).sum(axis=0)
    total = np.einsum("ij,ij->j", shifted, shifted) - count * mean**2
    within = np.maximum(total - between, total * 1e-15)
    between_df, within_df = measured_groups - 1, count - measured_groups
    comparable = (total > 0) & (between_df > 0) & (within_df > 0)
    return np.divide(between * within_df, within * between_df, out=np.zeros(len(total)), where=comparable)
