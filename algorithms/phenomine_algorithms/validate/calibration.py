"""Scores as probabilities: a softmax whose sharpness is learned from held-out scores."""

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints
from phenomine_algorithms.classify.learner import softmax

_MOST_ROWS = 2000
_HALVINGS = 12
_WIDEST = 7.0  # the log of the largest factor by which the scores' own spread is changed


def _wanted(classes: Ints, count: int) -> Floats:
    # A little doubt, as in Platt's scaling, keeps a few well-separated rows from giving certainty.
    doubt = 2 / (len(classes) + 2)
    return np.eye(count)[classes] * (1 - doubt) + doubt / count


def sharpness(scores: Floats, classes: Ints) -> Floats:
    """For each setting of settings x rows x classes, the factor that gives the scores their lowest log loss."""
    stride = len(classes) // _MOST_ROWS + 1
    scores, wanted = scores[:, ::stride], _wanted(classes[::stride], scores.shape[2])
    centred = scores - scores.mean(axis=2, keepdims=True, dtype=float)
    spreads = np.maximum(centred.std(axis=(1, 2)), 1e-100)
    logs = -np.log(spreads)
    for step in _WIDEST / 2.0 ** np.arange(1, _HALVINGS + 1):
        slopes = ((softmax(centred * np.exp(logs)[:, None, None]) - wanted) * centred).sum(axis=(1, 2))
        logs -= step * np.sign(slopes)
    return np.exp(logs)


def log_losses(scores: Floats, classes: Ints) -> Floats:
    """Each setting's mean negative log probability of the true class."""
    true = softmax(scores)[:, np.arange(len(classes)), classes]
    return -np.log(np.maximum(true, 1e-5)).mean(axis=1)
