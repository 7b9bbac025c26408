"""A classifier that describes each class as a mixture of Gaussians."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints
from phenomine_algorithms.classify.compress import leading_inputs
from phenomine_algorithms.classify.learner import Learner, Model, Setting
from phenomine_algorithms.cluster.mixture import Mixture, Shape, fit_mixture
from phenomine_algorithms.progress import SILENT, Progress

_MOST_INPUTS = 30
_ROWS_PER_INPUT = 5


@dataclass(frozen=True, eq=False)
class ClassMixtures(Model):
    centre: Floats
    projection: Floats
    mixtures: Sequence[Sequence[Mixture]]  # settings x classes; the weights include the class's share

    def scores(self, values: Floats) -> Floats:
        inputs = (values - self.centre) @ self.projection
        densities = [[np.logaddexp.reduce(each.log_joint(inputs), axis=1) for each in own] for own in self.mixtures]
        return np.array(densities).transpose(0, 2, 1)

    def row_cost(self) -> int:
        return len(self.centre) + len(self.mixtures) * len(self.mixtures[0])


@dataclass(frozen=True)
class Mixtures(Learner):
    sees_only_distances = True
    is_slow = True

    components: Sequence[int] = (1, 2, 3)
    seed: int = 0

    def axes(self) -> Mapping[str, Sequence[float]]:
        return {"components": sorted(self.components)}

    def fit(self, values: Floats, classes: Ints, settings: Sequence[Setting], progress: Progress = SILENT) -> Model:
        centre, projection = leading_inputs(values, int(np.clip(len(values) // _ROWS_PER_INPUT, 2, _MOST_INPUTS)))
        inputs = (values - centre) @ projection
        members = [inputs[classes == each] for each in range(classes.max() + 1)]
        pooled = sum(map(_scatter, members)) / len(inputs) + 1e-6 * np.eye(inputs.shape[1])
        mixtures = [
            [self._describe(own, int(setting["components"]), pooled, len(inputs), part) for own in members]
            for setting, part in progress.split(settings)
        ]
        return ClassMixtures(settings, centre, projection, mixtures)

    def _describe(self, points: Floats, count: int, pooled: Floats, total: int, progress: Progress) -> Mixture:
        count, width = min(count, len(np.unique(points, axis=0)) // 2), points.shape[1]
        memberships: Floats = np.ones((len(points), 1))
        if count > 1:
            shape: Shape = "full" if len(points) >= _ROWS_PER_INPUT * count * width else "spherical"
            found = fit_mixture(points, count, shape, 1e-3, self.seed, progress.unheard())
            memberships = found.mixture.probabilities(points) + 1e-12
        sizes = memberships.sum(axis=0)
        means = memberships.T @ points / sizes[:, None]
        # A few rows' worth of the covariance within all classes keeps a small component from collapsing.
        covariances = [
            ((share[:, None] * (points - mean)).T @ (points - mean) + width * pooled) / (share.sum() + width)
            for share, mean in zip(memberships.T, means, strict=True)
        ]
        return Mixture(sizes / total, means, np.array(covariances))


def _scatter(points: Floats) -> Floats:
    centred = points - points.mean(axis=0)
    return centred.T @ centred
