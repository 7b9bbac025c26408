"""Lasso, ridge and elastic net along a path of penalties, in the scaling of R's glmnet.

The loss is half the mean squared error, or the mean negative log likelihood, plus
penalty x (alpha |b| + (1 - alpha) |b|^2 / 2). Under squared error glmnet divides the second term by the outcome's SD.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints
from phenomine_algorithms.classify.learner import Learner, Model, Setting, squared_lengths
from phenomine_algorithms.classify.linear import Linear, principal_axes, targets
from phenomine_algorithms.progress import SILENT, Progress

# Of a sweep's change of the loss, as a share of the outcome's variance. Tuning uses glmnet's default.
_TUNING_TOLERANCE, _FINAL_TOLERANCE = 1e-7, 1e-15
_MOST_SWEEPS = 100_000  # for each penalty
_WORK_BETWEEN_CHECKS = 50_000_000
_STEEPEST_DROP = 0.7  # between penalties, since each solution is the next one's start


@dataclass(frozen=True)
class ElasticNet(Learner):
    penalties: Sequence[float]
    alpha: float = 1.0  # 1 is the lasso, and 0 is ridge
    logistic: bool = True
    relative: bool = False  # whether the penalties are shares of the smallest that leaves the model empty
    standardize: bool = True

    @property
    def gives_log_odds(self) -> bool:
        return self.logistic

    def axes(self) -> Mapping[str, Sequence[float]]:
        return {"penalty": sorted(self.penalties, reverse=True)}

    def fit(self, values: Floats, classes: Ints, settings: Sequence[Setting], progress: Progress = SILENT) -> Model:
        from phenomine_algorithms.classify.coordinate_descent import standardize_into

        features, means, spreads = np.empty(values.shape[::-1]), np.empty(values.shape[1]), np.empty(values.shape[1])
        standardize_into(np.ascontiguousarray(values, dtype=float), self.standardize, features, means, spreads)
        wanted = np.ascontiguousarray(targets(classes).T)
        slopes = (wanted - wanted.mean(axis=1, keepdims=True)) @ features.T / len(classes)
        largest = (np.abs(slopes).max() or 1) / max(self.alpha, 0.001) * (1 + 1e-12)
        penalties = [setting["penalty"] * (largest if self.relative else 1) for setting in settings]
        # Ridge does not mind if the features are turned, and there are no more directions than rows.
        axes = principal_axes(features.T)[1] if self.alpha == 0 else None
        features = features if axes is None else axes @ features
        outputs = [wanted] if self.logistic else np.split(wanted, len(wanted))
        paths = [self._path(features, each, largest, penalties, part) for each, part in progress.split(outputs)]
        model = _side_by_side(paths)
        if axes is not None:
            basis = axes[model.columns] / spreads
            return replace(
                model, intercepts=model.intercepts - model.weights @ (basis @ means), columns=None, basis=basis
            )
        weights = model.weights / spreads[model.columns]
        intercepts = model.intercepts - weights @ means[model.columns]
        return replace(model, weights=weights, intercepts=intercepts, width=values.shape[1])

    def _path(
        self, features: Floats, wanted: Floats, largest: float, penalties: Sequence[float], progress: Progress
    ) -> Linear:
        from phenomine_algorithms.classify.coordinate_descent import descend

        (outputs, count), shares = wanted.shape, wanted.mean(axis=1)
        variance = float((shares * (1 - shares)).mean())
        intercepts = np.log(shares / (1 - shares if outputs == 1 else 1)) if self.logistic else shares
        weights, fitted = np.zeros((outputs, len(features))), np.repeat(intercepts[:, None], count, axis=1)
        bounds, residuals, working = np.zeros_like(weights), np.zeros_like(fitted), np.empty(len(features), np.int64)
        problem = features, np.sqrt(squared_lengths(features)), wanted, self.logistic
        ridge = (1 - self.alpha) / (1 if self.logistic else np.sqrt(variance))
        stops, converged, size = list[tuple[Ints, Floats, Floats]](), True, 0
        for penalty, is_asked in progress.each(list(_gently(largest, penalties))):
            tolerance = variance * (_FINAL_TOLERANCE if is_asked and len(penalties) == 1 else _TUNING_TOLERANCE)
            sweeps = max(10, min(_MOST_SWEEPS, _WORK_BETWEEN_CHECKS // (count * (size + 50))))
            task = *problem, penalty * self.alpha, penalty * ridge, tolerance, sweeps
            for _ in range(0, _MOST_SWEEPS, sweeps):
                if descend(*task, weights, intercepts, fitted, bounds, residuals, working):
                    break
                progress.check()
            else:
                converged = False
            size = len(columns := np.flatnonzero(weights[0] != 0 if outputs == 1 else weights.any(axis=0)))
            if is_asked:
                stops.append((columns, weights[:, columns], intercepts.copy()))
        columns = np.unique(np.concatenate([stop[0] for stop in stops]))
        path = np.zeros((len(stops), outputs, len(columns)))
        for place, (own, found, _) in enumerate(stops):
            path[place][:, np.searchsorted(columns, own)] = found
        settings, threshold = [{"penalty": float(each)} for each in penalties], 0 if self.logistic else 0.5
        return Linear(settings, path, np.array([stop[2] for stop in stops]), threshold, columns, converged=converged)


def _gently(start: float, penalties: Sequence[float]) -> Iterator[tuple[float, bool]]:
    """The falling penalties, with others between those that are far apart; and whether each was asked for."""
    for penalty in penalties:
        while penalty < (start := start * _STEEPEST_DROP):
            yield start, False
        yield (start := penalty), True


def _side_by_side(models: Sequence[Linear]) -> Linear:
    """One model with the outputs of all."""
    if len(models) == 1:
        return models[0]
    used = [np.asarray(model.columns) for model in models]
    columns = np.unique(np.concatenate(used))
    weights = np.zeros((len(models[0].settings), len(models), len(columns)))
    for output, (model, own) in enumerate(zip(models, used, strict=True)):
        weights[:, output, np.searchsorted(columns, own)] = model.weights[:, 0]
    intercepts, converged = np.hstack([model.intercepts for model in models]), all(m.converged for m in models)
    return replace(models[0], weights=weights, intercepts=intercepts, columns=columns, converged=converged)
