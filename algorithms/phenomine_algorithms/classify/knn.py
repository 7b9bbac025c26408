"""k-nearest neighbours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints
from phenomine_algorithms.classify.learner import Learner, Model, Setting, squared_lengths
from phenomine_algorithms.progress import SILENT, Progress


def nearest_rows(known: Floats, lengths: Floats, asked: Floats, count: int) -> Ints:
    """For each row of `asked`, the `count` nearest of `known`, nearest first. `lengths` are its `squared_lengths`."""
    remoteness = asked @ known.T
    np.subtract(lengths / 2, remoteness, out=remoteness)
    closest = np.sort(np.argpartition(remoteness, count - 1, axis=1)[:, :count], axis=1)
    by_distance = np.argsort(np.take_along_axis(remoteness, closest, axis=1), axis=1, kind="stable")
    return np.take_along_axis(closest, by_distance, axis=1)


@dataclass(frozen=True, eq=False)
class Neighbours(Model):
    """A tied vote goes to the tied class with the nearest member. A k above the number of rows uses them all."""

    rows: Floats
    classes: Ints

    @cached_property
    def _lengths(self) -> Floats:
        return squared_lengths(self.rows)

    def scores(self, values: Floats) -> Floats:
        depths = np.minimum([int(setting["k"]) for setting in self.settings], len(self.rows))
        deepest = int(depths.max())
        nearest = nearest_rows(self.rows, self._lengths, values, deepest)
        ballots = self.classes[nearest][..., None] == np.arange(self.classes.max() + 1)
        votes = ballots.cumsum(axis=1)[:, depths - 1] - 0.1 * ballots.argmax(axis=1)[:, None] / deepest
        return np.log(votes + 0.5).transpose(1, 0, 2)

    def row_cost(self) -> int:
        deepest = min(len(self.rows), max(int(setting["k"]) for setting in self.settings))
        return len(self.rows) + deepest * int(self.classes.max() + 1)


@dataclass(frozen=True)
class Knn(Learner):
    sees_only_distances = True

    ks: Sequence[int]

    def axes(self) -> Mapping[str, Sequence[float]]:
        return {"k": sorted(self.ks, reverse=True)}

    def fit(self, values: Floats, classes: Ints, settings: Sequence[Setting], progress: Progress = SILENT) -> Model:
        return Neighbours(settings, values, classes)
