"""Cross-validation, with tuning nested inside it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints
from phenomine_algorithms.progress import SILENT, Progress
from phenomine_algorithms.validate.folds import assign_folds

# Learns everything anew from the first rows, and predicts the second under each candidate setting (settings x rows).
Predictor = Callable[[Ints, Ints, Progress], Ints]

INNER_FOLDS = 5


@dataclass(frozen=True)
class CrossValidation:
    errors: Floats  # for each setting
    standard_errors: Floats  # of those, between folds
    best: int  # the setting to use on new data
    predicted: Ints  # for each observation, by a model that never saw its group


def cross_validate(
    predict: Predictor,
    classes: Ints,
    groups: Ints,
    folds: Ints,
    *,
    nested: bool,
    seed: int,
    progress: Progress = SILENT,
) -> CrossValidation:
    """Predict each fold from the others.

    With `nested`, each fold's setting is chosen by a second cross-validation of its training rows alone, so the
    error of `predicted` is not flattered by the choice (Varma and Simon 2006). Otherwise it is the best setting's.
    """
    everyone = np.arange(len(classes))
    outer_share = 1 / (1 + INNER_FOLDS) if nested else 1
    by_setting = _held_out(predict, everyone, folds, progress.part(0, outer_share), "fold")
    wrong = by_setting != classes
    best = _best_setting(wrong)
    chosen = np.full(len(classes), best)
    if nested and len(by_setting) > 1:
        for fold, part in progress.part(outer_share, 1).split(np.unique(folds).tolist(), "tuning fold"):
            train = everyone[folds != fold]
            inner = assign_folds(classes[train], groups[train], INNER_FOLDS, seed)
            # With a single group to train on there is nothing to tune with, so the first setting stands.
            tunable = inner.max() > 0
            setting = _best_setting(_held_out(predict, train, inner, part) != classes[train]) if tunable else 0
            chosen[folds == fold] = setting
    by_fold = np.array([wrong[:, folds == fold].mean(axis=1) for fold in np.unique(folds)])
    standard_errors = by_fold.std(axis=0, ddof=1) / np.sqrt(len(by_fold))
    return CrossValidation(wrong.mean(axis=1), standard_errors, best, by_setting[chosen, everyone])


def _held_out(predict: Predictor, rows: Ints, folds: Ints, progress: Progress, noun: str = "") -> Ints:
    pieces = [
        predict(rows[folds != fold], rows[folds == fold], part)
        for fold, part in progress.split(np.unique(folds).tolist(), noun)
    ]
    return np.hstack(pieces)[:, np.argsort(np.argsort(folds, kind="stable"))]


def _best_setting(wrong: Ints) -> int:
    return int(wrong.sum(axis=1).argmin())
