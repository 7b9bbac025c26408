"""Centring and scaling of columns, learned from some rows and applied to any."""

from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Bools, Floats, blocks


def moments(values: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and sample variance over its measured values; 0 where there are too few."""
    means, variances = np.zeros(values.shape[1]), np.zeros(values.shape[1])
    for columns in blocks(values.shape[1], len(values), budget=250_000):
        block = values[:, columns]
        counts: Floats | int = len(block)
        totals = block.sum(axis=0)
        gaps = np.isnan(block) if np.isnan(totals).any() else None
        if gaps is not None:
            counts = len(block) - gaps.sum(axis=0)
            totals = np.nansum(block, axis=0)
        means[columns] = totals / np.maximum(counts, 1)
        deviations = block - means[columns]
        if gaps is not None:
            deviations[gaps] = 0
        variances[columns] = np.einsum("ij,ij->j", deviations, deviations) / np.maximum(counts - 1, 1)
    # The mean of a constant column is off by rounding, which scaling would otherwise blow up to unit variance.
    variances[variances <= (1e-12 * means) ** 2] = 0
    return means, variances


@dataclass(frozen=True)
class Standardizer:
    centre: Floats
    spread: Floats

    @classmethod
    def fit(cls, values: Floats, *, scale: bool | Bools) -> "Standardizer":
        """Without `scale` it only centres. Constant columns are never scaled."""
        means, variances = moments(values)
        if len(constant := np.flatnonzero(variances == 0)):  # their own value, which leaves no rounding behind
            means[constant] = np.nan_to_num(np.fmax.reduce(values[:, constant], axis=0))
        return cls(means, np.sqrt(np.where(scale & (variances > 0), variances, 1.0)))

    def apply(self, values: Floats, *, fill: bool = True) -> Floats:
        """Standardised values; with `fill`, a missing one takes its column's learned mean."""
        standardized = values - self.centre
        if (self.spread != 1).any():
            standardized /= self.spread
        if fill and np.isnan(standardized.sum()):
            standardized[np.isnan(standardized)] = 0
        return standardized

    def project(self, values: Floats, directions: Floats) -> Floats:
        """The standardised values times a matrix, without a copy of them if none is missing."""
        weights = directions / self.spread[:, None]
        projected = values @ weights - self.centre @ weights
        return self.apply(values) @ directions if np.isnan(projected.sum()) else projected
