"""Linear discriminant analysis with a shrunken covariance, which needs no tuning and only one label in a class."""

from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints

# The covariance starts as that of this many cells with independent features, and the labels gradually outweigh it.
_PRIOR_CELLS = 200


@dataclass(frozen=True)
class QuickModel:
    """Every class is as likely as any other beforehand, since labels say nothing of how common a class is."""

    classes: Ints
    weights: Floats  # features x classes
    offsets: Floats

    @classmethod
    def fit(cls, points: Floats, classes: Ints) -> "QuickModel":
        """From points of a `FeatureSpace`."""
        present, codes, counts = np.unique(classes, return_inverse=True, return_counts=True)
        means = (codes == np.arange(len(present))[:, None]).astype(np.float32) @ points / counts[:, None]
        residuals = points - means[codes].astype(np.float32)
        covariance = (residuals.T @ residuals + _PRIOR_CELLS * np.eye(points.shape[1])) / (len(points) + _PRIOR_CELLS)
        weights = np.linalg.solve(covariance, means.T)
        return cls(present, weights.astype(np.float32), -(means.T * weights).sum(axis=0).astype(np.float32) / 2)

    def scores(self, points: Floats) -> Floats:
        """Cells x classes: log odds, up to a constant for each cell."""
        return points @ self.weights + self.offsets

    def predict(self, points: Floats) -> tuple[Ints, Floats]:
        """Each cell's class, and the lead of its score over that of the next."""
        scores, rows = self.scores(points), np.arange(len(points))
        best = scores.argmax(axis=1)
        highest = scores[rows, best]
        scores[rows, best] = -np.inf
        return self.classes[best], highest - scores.max(axis=1)
