"""Measurements on one footing, so that neither a unit nor an outlier decides what is near."""

from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Floats


@dataclass(frozen=True)
class FeatureSpace:
    """Learned from a sample of the cells, without labels, and applied to any block of them."""

    centre: Floats
    spread: Floats
    gain: Floats

    @classmethod
    def fit(cls, sample: Floats) -> "FeatureSpace":
        known = np.where(np.isfinite(sample), sample, np.nan)
        known[:, np.isnan(known).all(axis=0)] = 0
        centre, spread = np.nanmedian(known, axis=0), np.nanstd(known, axis=0)
        varies = spread > 1e-6 * np.abs(centre)
        tamed = cls(centre, np.where(varies, spread, 1), varies.astype(float))
        deviation = tamed.apply(sample).std(axis=0)
        return cls(centre, tamed.spread, varies / np.where(deviation > 0, deviation, 1))

    def apply(self, values: Floats) -> Floats:
        """Cells x features with a variance of 1 each, and their long tails pulled in. A gap takes the median."""
        points = ((values - self.centre) / self.spread).astype(np.float32)
        points[~np.isfinite(points)] = 0
        return np.arcsinh(points, out=points) * self.gain.astype(np.float32)
