"""What became of the past cases that are most like a new one."""

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints, blocks
from phenomine_algorithms.classify.knn import nearest_rows
from phenomine_algorithms.classify.learner import squared_lengths
from phenomine_algorithms.progress import SILENT, Progress


def similar_outcomes(
    past: Floats,
    units: Ints,
    treated: Floats,
    succeeded: Floats,
    new: Floats,
    own_units: Ints,
    count: int,
    progress: Progress = SILENT,
) -> tuple[Ints, Floats]:
    """New rows x therapies: how many of the `count` nearest units had each, and how many of those with success.

    `treated` is past rows x therapies. A unit counts once for a therapy, by its nearest row, and never for its own.
    """
    similar, successes = np.zeros((2, len(new), treated.shape[1]))
    cases, lengths = units * treated.shape[1] + treated.argmax(axis=1), squared_lengths(past)
    depth = min(len(past), int(np.sort(np.bincount(units))[-count - 1 :].sum()))
    for band in progress.each(blocks(len(new), len(past), budget=2_000_000)):
        for row, nearest in enumerate(nearest_rows(past, lengths, new[band], depth), band.start):
            others = nearest[units[nearest] != own_units[row]]
            nearest_units = units[others[np.sort(np.unique(units[others], return_index=True)[1])[:count]]]
            others = others[np.isin(units[others], nearest_units)]
            counted = others[np.unique(cases[others], return_index=True)[1]]
            similar[row], successes[row] = treated[counted].sum(axis=0), succeeded[counted] @ treated[counted]
    return similar.astype(int), successes
