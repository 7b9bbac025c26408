"""Linear classifiers that have a closed form: least squares on an indicator matrix, and LDA."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Bools, Floats, Ints
from phenomine_algorithms.classify.learner import Learner, Model, Setting, indicators, squared_lengths
from phenomine_algorithms.progress import SILENT, Progress

SHRINKAGES = (1, 0.99, 0.95, 0.8, 0.5, 0.2, 0.05, 0.01, 0.001)
_LEAST_SHRINKAGE = 1e-9  # makes duplicated features harmless


@dataclass(frozen=True, eq=False)
class Linear(Model):
    """With two classes there is one output, and the second class wins where it exceeds `threshold`."""

    weights: Floats  # settings x outputs x features
    intercepts: Floats  # settings x outputs
    threshold: float = 0.0
    columns: Ints | None = None  # the features that have weights, if not all
    width: int = 0  # with `columns`, how many features there are
    basis: Floats | None = None  # directions x features, if the weights are those of some directions instead

    def scores(self, values: Floats) -> Floats:
        used = values if self.columns is None else values[:, self.columns]
        used = used if self.basis is None else used @ self.basis.T
        flat = self.weights.reshape(self.intercepts.size, used.shape[1]).astype(used.dtype, copy=False)
        # Unlike @, dot lets go of the GIL even if the result is small.
        found = np.dot(used, flat.T).reshape(len(values), *self.intercepts.shape).transpose(1, 0, 2)
        found = found + self.intercepts[:, None]
        return np.dstack([np.full(found.shape, self.threshold), found]) if found.shape[2] == 1 else found

    def row_cost(self) -> int:
        return 2 * self.intercepts.size + self.weights.shape[2]

    def used(self) -> tuple[Ints, Bools] | None:
        return None if self.columns is None else (self.columns, np.asarray(self.weights.any(axis=1)))

    def linear_weights(self) -> Floats:
        if self.columns is None:
            return (self.weights[0] if self.basis is None else self.weights[0] @ self.basis).T
        weights = np.zeros((self.width, self.weights.shape[1]))
        weights[self.columns] = self.weights[0].T
        return weights


def targets(classes: Ints) -> Floats:
    """The indicator matrix, of which two classes need only the second column."""
    return indicators(classes)[:, int(classes.max() == 1) :]


def principal_axes(centred: Floats) -> tuple[Floats, Floats]:
    """The squared singular values that are not 0, and their right singular vectors as rows."""
    wide = len(centred) < centred.shape[1]
    squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    real = squares > squares[-1] * 1e-13
    squares, vectors = squares[real], vectors[:, real]
    return squares, (vectors / np.sqrt(squares)).T @ centred if wide else vectors.T


@dataclass(frozen=True)
class LeastSquares(Learner):
    """Where many fits are exact, as with more features than rows, it takes the one with the smallest weights."""

    sees_only_distances = True

    def axes(self) -> Mapping[str, Sequence[float]]:
        return {}

    def fit(self, values: Floats, classes: Ints, settings: Sequence[Setting], progress: Progress = SILENT) -> Model:
        means, wanted = values.mean(axis=0), targets(classes)
        weights = np.linalg.lstsq(values - means, wanted - wanted.mean(axis=0), rcond=1e-7)[0]
        return Linear(settings, weights.T[None], (wanted.mean(axis=0) - means @ weights)[None], 0.5)


@dataclass(frozen=True)
class Lda(Learner):
    """Linear discriminant analysis, with the classes' shares as priors.

    Shrinkage pulls the correlations within classes towards 0: at 0 it is R's `MASS::lda`, and at 1 diagonal LDA.
    """

    shrinkages: Sequence[float] = SHRINKAGES

    def axes(self) -> Mapping[str, Sequence[float]]:
        return {"shrinkage": sorted(self.shrinkages, reverse=True)}

    def fit(self, values: Floats, classes: Ints, settings: Sequence[Setting], progress: Progress = SILENT) -> Model:
        sizes, freedom = np.bincount(classes), max(1, len(classes) - classes.max() - 1)
        means = indicators(classes).T @ values / sizes[:, None]
        centre, within = sizes @ means / len(classes), values - means[classes]
        spread, between = np.sqrt(squared_lengths(within.T) / freedom), np.ptp(means, axis=0)
        # A feature that is constant within the classes is decisive if they differ, and else has no say.
        spread = np.where(spread + between > 1e-12 * np.abs(centre), np.maximum(spread, 1e-3 * between), np.inf)
        within /= spread
        squares, axes = principal_axes(within)
        progress.check()
        offsets = (means - centre) / spread
        along = offsets @ axes.T
        shrinkages = np.array([max(setting["shrinkage"], _LEAST_SHRINKAGE) for setting in settings])[:, None, None]
        solved = (along / ((1 - shrinkages) * squares / freedom + shrinkages)) @ axes
        solved += (offsets - along @ axes) / shrinkages
        weights = solved / spread
        intercepts = np.log(sizes) - (solved * offsets).sum(axis=2) / 2 - weights @ centre
        if len(sizes) == 2:
            weights, intercepts = np.diff(weights, axis=1), np.diff(intercepts, axis=1)
        return Linear(settings, weights, intercepts)
