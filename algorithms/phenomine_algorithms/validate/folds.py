"""Dividing observations into folds."""

import numpy as np

from phenomine_algorithms.arrays import Ints

_ENOUGH_FOLDS = 5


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


def most_folds(classes: Ints, groups: Ints) -> int:
    """How many folds can each hold two classes: the groups of the class that is in the second most."""
    pairs = np.unique(groups.astype(np.int64) * (classes.max() + 1) + classes)
    return int(np.sort(np.bincount(pairs % (classes.max() + 1), minlength=2))[-2])


def inner_folds(classes: Ints, groups: Ints, folds: Ints, parts: int, seed: int) -> list[Ints]:
    """For each fold, folds of other rows to tune with; -1 marks the rows that take no part.

    Where there are enough, the folds themselves serve, merged into at most `parts`: the fit that leaves out two of
    them then tunes for both. Otherwise each training set is divided anew, if its groups allow.
    """
    if folds.max() + 1 >= _ENOUGH_FOLDS:
        merged = folds % parts
        plans = [np.where(merged == part, -1, merged - (merged > part)) for part in range(merged.max() + 1)]
        return [plans[fold % parts] for fold in range(folds.max() + 1)]
    plans = [np.full(len(folds), -1) for _ in range(folds.max() + 1)]
    for fold, plan in enumerate(plans):
        train = folds != fold
        if (count := min(_ENOUGH_FOLDS, most_folds(classes[train], groups[train]))) > 1:
            plan[train] = assign_folds(classes[train], groups[train], count, seed)
    return plans


def shuffled_classes(classes: Ints, groups: Ints, rng: np.random.Generator) -> Ints:
    """The classes dealt out anew: among the groups that have one class, and within each that has several."""
    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    is_mixed = np.bincount(groups, classes != classes[first][groups]) > 0
    of_group = classes[first]
    of_group[~is_mixed] = rng.permutation(of_group[~is_mixed])
    within = np.empty_like(classes)
    within[np.argsort(groups, kind="stable")] = classes[np.lexsort((rng.random(len(classes)), groups))]
    return np.where(is_mixed[groups], within, of_group[groups])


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
