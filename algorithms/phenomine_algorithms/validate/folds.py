"""Dividing observations into folds."""

import numpy as np

from phenomine_algorithms.arrays import Ints


def assign_folds(classes: Ints, groups: Ints, count: int, seed: int) -> Ints:
    """A fold for each observation, spreading every class evenly and never splitting a group.

    There are fewer than `count` folds when there are fewer groups. The draw follows the order of the group codes,
    not that of the rows.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    contents = np.zeros((groups.max() + 1, classes.max() + 1))
    np.add.at(contents, (groups, classes), 1)
    shares = contents / np.maximum(contents.sum(axis=0), 1)
    order = np.random.default_rng(seed).permutation(len(contents))
    order = order[np.argsort(-shares[order].max(axis=1), kind="stable")]
    filled = np.zeros((min(count, len(contents)), contents.shape[1]))
    fold_of_group = np.empty(len(contents), dtype=int)
    for group in order:
        # The fold with the least of this group's classes; among equals, the smallest.
        fold = np.lexsort((filled.sum(axis=1), filled @ shares[group]))[0]
        filled[fold] += contents[group]
        fold_of_group[group] = fold
    return fold_of_group[groups]


def join_groups(first: Ints, second: Ints) -> Ints:
    """The finest grouping that splits neither of two groupings (codes from 0)."""
    joined = first
    while True:
        before = joined
        for grouping in (second, first):
            lowest = np.full(grouping.max() + 1, joined.max())
            np.minimum.at(lowest, grouping, joined)
            joined = lowest[grouping]
        if (joined == before).all():
            return joined
