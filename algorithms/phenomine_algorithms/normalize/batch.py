"""Batch effects, as limma's `removeBatchEffect` estimates them."""

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints
from phenomine_algorithms.progress import SILENT, Progress
from phenomine_algorithms.significance.linear_model import fit_linear


def batch_shifts(values: Floats, batches: Ints, protected: Floats, progress: Progress = SILENT) -> Floats:
    """How far each batch (codes from 0) lies from the batches' mean, for each feature, once the columns of
    `protected` are allowed for. It is 0 where gaps leave that unknown."""
    count = int(batches.max()) + 1
    contrasts = np.vstack([np.eye(count - 1), -np.ones(count - 1)])
    design = np.column_stack([np.ones(len(values)), protected, contrasts[batches]])
    return contrasts @ np.nan_to_num(fit_linear(values, design, count - 1, progress).coefficients)
