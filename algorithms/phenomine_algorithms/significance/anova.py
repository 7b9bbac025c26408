"""One-way analysis of variance for many features at once."""

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints, blocks
from phenomine_algorithms.normalize.standardize import Standardizer


def f_statistics(values: Floats, groups: Ints) -> Floats:
    """Each column's F statistic between `groups` (codes from 0), leaving out its missing values.

    With two groups this is the square of Student's t. It is 0 where nothing can be compared.
    """
    members = (np.unique(groups)[:, None] == groups).astype(float)
    # In blocks that stay in the processor's cache.
    return np.concatenate([_block(values[:, own], members) for own in blocks(*values.shape[::-1], budget=100_000)])


def _block(values: Floats, members: Floats) -> Floats:
    centred = Standardizer.fit(values, scale=False).apply(values)
    counts = members @ ~np.isnan(values) if np.isnan(values.sum()) else members.sum(axis=1, keepdims=True)
    between = ((members @ centred) ** 2 / np.maximum(counts, 1)).sum(axis=0)
    total = np.einsum("ij,ij->j", centred, centred)
    within = np.maximum(total - between, total * 1e-15)
    measured_groups = (counts > 0).sum(axis=0)
    between_df, within_df = measured_groups - 1, counts.sum(axis=0) - measured_groups
    varies = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
    comparable = varies & (between_df > 0) & (within_df > 0)
    return np.divide(between * within_df, within * between_df, out=np.zeros(len(total)), where=comparable)
