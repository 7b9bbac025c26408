"""A model with what it needs around it: gaps filled, features scaled, and classes that it never saw."""

from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints, blocks
from phenomine_algorithms.classify.learner import Learner, Model, Setting
from phenomine_algorithms.normalize.standardize import Standardizer, moments
from phenomine_algorithms.progress import SILENT, Progress

# What each added column weighs in distances, as a share of the variance of all the others: about a leading component.
_ADDED_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Inputs:
    """Turns values into a model's inputs, with what was learned from the training rows."""

    means: Floats
    spreads: Floats | None  # without them, values are not centred either

    @classmethod
    def fit(cls, values: Floats, *, scale: bool, added: int = 0) -> "Inputs":
        """The last `added` columns have units of their own, and are too few to be heard among genes as they are."""
        if not (scale or added):
            means = values.mean(axis=0)
            return cls(moments(values)[0] if np.isnan(means.sum()) else means, None)
        width = values.shape[1] - added
        learned = Standardizer.fit(values, scale=(np.arange(values.shape[1]) >= width) | scale)
        if added and width:
            variances = moments(values[:, :width])[1] / learned.spread[:width] ** 2
            learned.spread[width:] /= np.sqrt(max(variances.mean(), _ADDED_SHARE * variances.sum()) or 1)
        return cls(learned.centre, learned.spread)

    def __call__(self, values: Floats) -> Floats:
        if self.spreads is not None:
            return Standardizer(self.means.astype(values.dtype), self.spreads.astype(values.dtype)).apply(values)
        return np.where(np.isnan(values), self.means, values) if np.isnan(values.sum()) else values


@dataclass(frozen=True, eq=False)
class Classifier:
    model: Model | None  # None if the training rows were all of one class
    seen: Ints  # the classes that they had
    count: int  # of all classes
    settings: int

    @classmethod
    def fit(
        cls, learner: Learner, inputs: Floats, classes: Ints, count: int, settings: list[Setting], progress: Progress
    ) -> "Classifier":
        seen, renumbered = np.unique(classes, return_inverse=True)
        model = learner.fit(inputs, renumbered, settings, progress) if len(seen) > 1 else None
        return cls(model, seen, count, len(settings))

    def scores(self, inputs: Floats, progress: Progress = SILENT) -> Floats:
        """Settings x rows x classes."""
        found = np.zeros((self.settings, len(inputs), self.count))
        for rows in progress.each(blocks(len(inputs), self.model.row_cost() if self.model else 1)):
            own = self.model.scores(inputs[rows]) if self.model else 0 * found[:, rows, :1]
            if len(self.seen) < self.count:
                found[:, rows] = 2 * own.min(axis=2, keepdims=True) - own.max(axis=2, keepdims=True) - 1
            found[:, rows, self.seen] = own
        return found
