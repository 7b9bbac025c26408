"""Gaussian mixtures fitted by EM."""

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
    if shape == "full" and points.shape[1] > min(_MOST_FULL_DIMENSIONS, len(points) / k):
        raise InputError(
            f"Full covariances of {points.shape[1]:,} dimensions cannot be estimated from {len(points):,} items in {k} "
            "clusters. Use another shape, or cluster a few principal components.",
            field="shape",
        )
    start = kmeans(points, k, "euclidean", 3, seed, progress.part(0, 0.1))
    centred = points - (centre := points.mean(axis=0))
    powers = np.hstack([centred, centred * centred])
    # The floor keeps a component from collapsing onto one point, whose likelihood would be infinite.
    floor = 1e-6 * (float(powers[:, len(centre) :].mean()) or 1)
    shares, last = (start.labels == np.arange(k)[:, None]).astype(float), -np.inf
    for rounds in range(_MOST_ROUNDS):
        progress.report(0.1 + 0.9 * rounds / (rounds + 50))
        found = _likeliest(powers, shares, shape, floor, is_pooled=not rounds)
        joint = found.log_joint(centred).T if shape == "full" else _log_joint_of_powers(found, powers)
        # Without a limit, the smallest shares would be subnormal numbers, which are very slow to multiply.
        shares = np.exp(np.maximum(joint - (peaks := joint.max(axis=0)), -300))
        shares /= (totals := shares.sum(axis=0))
        gain, last = (now := float((np.log(totals) + peaks).mean())) - last, now
        if abs(gain) < tolerance:
            break
    order, width = np.argsort(-found.weights, kind="stable"), len(centre)
    mixture = Mixture(found.weights[order], found.means[order] + centre, found.covariances[order])
    parameters = k * (1 + width + {"diagonal": width, "spherical": 1, "full": width * (width + 1) // 2}[shape]) - 1
    likelihood = last * len(points)
    return MixtureFit(mixture, likelihood, parameters * np.log(len(points)) - 2 * likelihood, abs(gain) < tolerance)


def _likeliest(powers: Floats, shares: Floats, shape: Shape, floor: float, *, is_pooled: bool) -> Mixture:
    """Given the points beside their squares, and their shares in each component. If pooled, all get one spread."""
    sizes = shares.sum(axis=1, keepdims=True) + 1e-15
    weights, (means, squares) = sizes[:, 0] / sizes.sum(), np.hsplit(shares @ powers / sizes, 2)
    variances, width = np.maximum(squares - means**2, 0) + floor, means.shape[1]
    if is_pooled:
        variances[:] = weights @ variances
    if shape == "spherical":
        variances[:] = variances.mean(axis=1, keepdims=True)
    if shape != "full" or is_pooled:
        return Mixture(weights, means, variances)
    offsets = (
        (powers[:, :width] - mean) * np.sqrt(own)[:, None] for mean, own in zip(means, shares / sizes, strict=True)
    )
    return Mixture(weights, means, np.array([each.T @ each + floor * np.eye(width) for each in offsets]))


def _log_joint_of_powers(mixture: Mixture, powers: Floats) -> Floats:
    """As `log_joint` transposed, but in one product."""
    means, variances = mixture.means, mixture.covariances
    constants = np.log(mixture.weights) - (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1) / 2
    return np.hstack([means / variances, -0.5 / variances]) @ powers.T + constants[:, None]
