"""Gaussian mixtures fitted by EM."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np

from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.cluster.kmeans import kmeans
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.progress import SILENT, Progress

Shape = Literal["diagonal", "spherical", "full"]

_MOST_FULL_DIMENSIONS = 200
_MOST_ROUNDS = 1000


@dataclass(frozen=True)
class Mixture:
    weights: Floats  # falling
    means: Floats
    covariances: Floats  # for each component a matrix, or the variances of the dimensions

    def log_joint(self, points: Floats) -> Floats:
        """Points x components: the log of weight times density."""
        columns = []
        for weight, mean, covariance in zip(self.weights, self.means, self.covariances, strict=True):
            if covariance.ndim == 2:
                root = np.linalg.cholesky(covariance)
                z, widths = np.linalg.solve(root, (points - mean).T).T, np.diag(root)
            else:
                z, widths = (points - mean) / np.sqrt(covariance), np.sqrt(covariance)
            columns.append(np.log(weight) - np.log(np.sqrt(2 * np.pi) * widths).sum() - np.vecdot(z, z) / 2)
        return np.column_stack(columns)

    def probabilities(self, points: Floats) -> Floats:
        joint = self.log_joint(points)
        return np.exp(joint - np.logaddexp.reduce(joint, axis=1, keepdims=True))


@dataclass(frozen=True)
class MixtureFit:
    mixture: Mixture
    log_likelihood: float
    bic: float  # lower is better
    converged: bool


def fit_mixture(
    points: Floats, k: int, shape: Shape, tolerance: float, seed: int, progress: Progress = SILENT
) -> MixtureFit:
    """Start from k-means, and go on until a round adds less than `tolerance` to the mean log likelihood."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    if shape == "full" and points.shape[1] > min(_MOST_FULL_DIMENSIONS, len(points) / k):
        raise InputError(
            f"Full covariances of {points.shape[1]:,} dimensions cannot be estimated from {len(points):,} items in {k} "
            "clusters. Use another shape, or cluster a few principal components.",
            field="shape",
        )
    start = kmeans(points, k, "euclidean", 3, seed, progress.part(0, 0.1))
    # The floor keeps a component from collapsing onto one point, whose likelihood would be infinite.
    floor = 1e-6 * (float(points.var(axis=0).mean()) or 1)
    kind = "diag" if shape == "diagonal" else shape
    pooled = np.maximum(((points - start.centres[start.labels]) ** 2).mean(axis=0), floor)
    precision = {"diag": 1 / pooled, "spherical": 1 / pooled.mean(), "full": np.diag(1 / pooled)}[kind]
    model = GaussianMixture(
        k,
        covariance_type=kind,
        tol=tolerance,
        reg_covar=floor,
        max_iter=5,  # at a time, so that it can be cancelled
        warm_start=True,
        weights_init=np.bincount(start.labels) / len(points),
        means_init=start.centres,
        precisions_init=np.array([precision] * k),
    )
    # For good, since undoing a filter is not safe among threads.
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.mixture")
    for rounds in range(0, _MOST_ROUNDS, model.max_iter):
        progress.report(0.1 + 0.9 * rounds / (rounds + 50))
        if model.fit(points).converged_:
            break
    order = np.argsort(-model.weights_, kind="stable")
    covariances = model.covariances_[order]
    if shape == "spherical":
        covariances = np.repeat(covariances[:, None], points.shape[1], axis=1)
    mixture = Mixture(model.weights_[order], model.means_[order], covariances)
    return MixtureFit(mixture, model.score(points) * len(points), model.bic(points), bool(model.converged_))
