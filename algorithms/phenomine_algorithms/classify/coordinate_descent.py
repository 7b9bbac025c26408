"""The compiled inner loops of the elastic net (Friedman, Hastie and Tibshirani 2010)."""

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints
from phenomine_algorithms.kernels import kernel, part

_LEAST_WEIGHT = 1e-5  # of a row whose probability is all but 0 or 1
_LONGEST_STEP = 4.0  # in log odds; Newton's method can overshoot beyond it


@kernel("void(Array(f8, 2, 'C', readonly=True), b1, f8[:, ::1], f8[::1], f8[::1])")
def standardize_into(values: Floats, scale: bool, features: Floats, means: Floats, spreads: Floats) -> None:
    """Centre each column of `values` into a row of `features` and, with `scale`, give it a mean square of 1."""
    count, width = values.shape
    for start in range(0, width, 16):
        for i in range(count):
            for j in range(start, min(start + 16, width)):
                features[j, i] = values[i, j]
        for j in range(start, min(start + 16, width)):
            row, total = features[j], 0.0
            for i in range(count):
                total += row[i]
            means[j] = mean = total / count
            for i in range(count):
                row[i] -= mean
            spread = np.sqrt(_dot(row, row) / count)
            spreads[j] = np.inf if spread <= 1e-12 * abs(mean) else spread if scale else 1.0
            for i in range(count):
                row[i] /= spreads[j]


@kernel(
    "b1(f8[:, ::1], f8[::1], f8[:, ::1], b1, f8, f8, f8, i8, f8[:, ::1], f8[::1], f8[:, ::1], f8[:, ::1], f8[:, ::1], "
    "i8[::1])"
)
def descend(
    features: Floats,
    lengths: Floats,
    wanted: Floats,
    logistic: bool,
    l1: float,
    l2: float,
    tolerance: float,
    sweeps: int,
    weights: Floats,
    intercepts: Floats,
    fitted: Floats,
    bounds: Floats,
    last_residuals: Floats,
    working: Ints,
) -> bool:
    """Improve `weights`, `intercepts` and `fitted` (each by output) for about `sweeps`, and tell if they converged.

    `bounds` are upper bounds on the gradients at `last_residuals`. They spare most features a dot product.
    """
    outputs, count = wanted.shape
    residuals, row_weights = np.empty(count), np.full(count, 1 / count)
    totals = np.empty(count)
    while sweeps > 0:
        moved = 0.0
        if logistic:
            totals[:] = 1.0 if outputs == 1 else 0.0
            for k in range(outputs):
                for i in range(count):
                    totals[i] += _odds(fitted[k, i])
        for k in range(outputs):
            for i in range(count):
                expected = fitted[k, i]
                if logistic:
                    odds = _odds(fitted[k, i])
                    expected = min(odds / totals[i], 1.0)
                    totals[i] = max(totals[i] - odds, 1e-300)
                    row_weights[i] = max(expected * (1 - expected), _LEAST_WEIGHT) / count
                residuals[i] = (wanted[k, i] - expected) / count
            size = _gather(features, lengths, residuals, l1, weights[k], bounds[k], last_residuals[k], working)
            change, spent = _solve(
                features, working[:size], residuals, row_weights, l1, l2, tolerance, max(sweeps, 10),
                _LONGEST_STEP if logistic else np.inf, weights[k], intercepts[k : k + 1], fitted[k],
            )  # fmt: skip
            moved, sweeps = max(moved, change), sweeps - spent
            if logistic:
                for i in range(count):
                    totals[i] += _odds(fitted[k, i])
        if moved < tolerance:
            return True
    return False


@part
def _odds(log_odds: float) -> float:
    return np.exp(min(max(log_odds, -200.0), 200.0))


@part
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@part
def _gather(
    features: Floats,
    lengths: Floats,
    residuals: Floats,
    l1: float,
    weights: Floats,
    bounds: Floats,
    last: Floats,
    working: Ints,
) -> int:
    """List the features that are in the model or would enter it."""
    # The residuals are a multiple of the last ones plus a rest, which can move a gradient by no more than its length.
    multiple, rest = _dot(residuals, last) / max(_dot(last, last), 1e-300), 0.0
    for i in range(len(last)):
        rest += (residuals[i] - multiple * last[i]) ** 2
        last[i] = residuals[i]
    multiple, rest = abs(multiple), np.sqrt(rest)
    for j in range(len(bounds)):
        bounds[j] = multiple * bounds[j] + rest * lengths[j]
    size = 0
    for j in range(len(bounds)):
        if bounds[j] > l1 or weights[j] != 0:
            bounds[j] = abs(_dot(features[j], residuals))
            if bounds[j] > l1 or weights[j] != 0:
                working[size] = j
                size += 1
    return size


@part
def _solve(
    features: Floats,
    working: Ints,
    residuals: Floats,
    row_weights: Floats,
    l1: float,
    l2: float,
    tolerance: float,
    sweeps: int,
    longest: float,
    weights: Floats,
    intercept: Floats,
    fitted: Floats,
) -> tuple[float, int]:
    """Weighted least squares on the working features. Gives the largest change of the loss, and the sweeps used."""
    size, count, total_weight = len(working), len(residuals), row_weights.sum()
    starts, centres, curvatures = np.empty(size), np.empty(size), np.empty(size)
    # Centred under these row weights, the features leave the intercept nothing to chase.
    weighted = np.empty((size, count))
    for place in range(size):
        feature = features[working[place]]
        starts[place], centres[place] = weights[working[place]], _dot(feature, row_weights) / total_weight
        for i in range(count):
            weighted[place, i] = (feature[i] - centres[place]) * row_weights[i]
        curvatures[place] = max(_dot(weighted[place], feature), 1e-300)
    shift = residuals.sum() / total_weight
    for i in range(count):
        residuals[i] -= shift * row_weights[i]
    spent, largest, goal = 0, np.inf, tolerance
    while largest >= goal and spent < sweeps:
        spent, largest = spent + 1, 0.0
        for place in range(size):
            j = working[place]
            pull = _dot(features[j], residuals) + curvatures[place] * weights[j]
            step = np.sign(pull) * max(abs(pull) - l1, 0.0) / (curvatures[place] + l2) - weights[j]
            if step != 0:
                weights[j] += step
                largest = max(largest, curvatures[place] * step * step)
                for i in range(count):
                    residuals[i] -= step * weighted[place, i]
    change, motion = total_weight * shift * shift, np.full(count, shift)
    for place in range(size):
        step = weights[working[place]] - starts[place]
        change, shift = max(change, curvatures[place] * step * step), shift - step * centres[place]
        for i in range(count):
            motion[i] += step * (features[working[place], i] - centres[place])
    reach = 0.0
    for i in range(count):
        reach = max(reach, abs(motion[i]))
    share = longest / reach if reach > longest else 1.0
    if share < 1:
        for place in range(size):
            weights[working[place]] = starts[place] + share * (weights[working[place]] - starts[place])
    intercept[0] += share * shift
    for i in range(count):
        fitted[i] += share * motion[i]
    return change, spent
