"""How good some predictions are, and how sure that is."""

import math

import numpy as np

from phenomine_algorithms.arrays import Bools, Floats, Ints

_Z = 1.959963984540054  # for 95%


def wilson_interval(share: Floats | float, count: Floats | float) -> tuple[Floats, Floats]:
    """The 95% interval of a share of `count` trials."""
    centre = (share + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    reach = _Z * np.sqrt(share * (1 - share) / count + _Z**2 / (4 * count**2)) / (1 + _Z**2 / count)
    return np.clip(centre - reach, 0, share), np.clip(centre + reach, share, 1)


def error_interval(wrong: Floats, groups: Ints) -> tuple[float, float]:
    """Wilson's interval of the mean error. Rows of a group that err together count as fewer trials."""
    error, sizes = float(wrong.mean()), np.bincount(groups)
    units, count = np.count_nonzero(sizes), float(len(wrong))
    if 1 < units < count:
        variance = ((np.bincount(groups, wrong) - error * sizes) ** 2).sum() / count**2 * units / (units - 1)
        count = float(np.clip(error * (1 - error) / variance, units, count)) if variance > 1e-30 else float(units)
    low, high = wilson_interval(error, count)
    return float(low), float(high)


def confusion_counts(classes: Ints, predicted: Ints, count: int) -> Ints:
    """True classes x predicted ones."""
    return np.bincount(classes * count + predicted, minlength=count * count).reshape(count, count)


def balanced_accuracy(wrong: Floats | Bools, classes: Ints) -> float:
    """The mean over the classes of the share that was right."""
    sizes = np.bincount(classes)
    return float(1 - (np.bincount(classes, wrong)[sizes > 0] / sizes[sizes > 0]).mean())


def roc_curve(scores: Floats, is_positive: Bools) -> tuple[Floats, Floats, float]:
    """False and true positive rates as the threshold falls, and the area under them."""
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
    true = np.append(0, is_positive[order].cumsum()[ends])
    false = np.append(0, ends + 1) - true
    false, true = false / false[-1], true / true[-1]
    return false, true, float(np.trapezoid(true, false))


def sign_test(first_wrong: Floats, second_wrong: Floats, groups: Ints) -> float:
    """The two-sided p-value that two models are as often the better one in a group: McNemar's exact test."""
    differences = np.bincount(groups, first_wrong - second_wrong).round(9)
    better, count = int((differences < 0).sum()), int(np.count_nonzero(differences))
    ways = (math.lgamma(count + 1) - math.lgamma(k + 1) - math.lgamma(count - k + 1) for k in range(count + 1))
    tail = min(better, count - better) + 1
    return min(1.0, 2 * sum(math.exp(log - count * math.log(2)) for log, _ in zip(ways, range(tail), strict=False)))
