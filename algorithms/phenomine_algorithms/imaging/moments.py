"""Ellipses, and Zernike moments: patterns on a disc, measured so that turning the nucleus changes nothing."""

from dataclasses import dataclass
from math import comb

import numpy as np

from phenomine_algorithms.arrays import Array, Floats, Ints
from phenomine_algorithms.imaging.regions import Regions, ratio
from phenomine_algorithms.kernels import kernel

_DEGREE = 8
# Degree and repetition. The first two would tell only of the mass and its centre.
ZERNIKE_ORDERS = [(n, m) for n in range(2, _DEGREE + 1) for m in range(n % 2, n + 1, 2)]


@dataclass(frozen=True)
class Ellipses:
    """The variances along and across the long axis, and its angle from x towards y."""

    long: Floats
    short: Floats
    angle: Floats

    @classmethod
    def of(cls, regions: Regions, x: Floats, y: Floats, weights: Floats | None = None) -> "Ellipses":
        """`x` and `y` are counted from the centres. Weights average 1 in each nucleus."""
        weighted_x, weighted_y = (x, y) if weights is None else (x * weights, y * weights)
        xx, yy, xy = regions.mean(weighted_x * x), regions.mean(weighted_y * y), regions.mean(weighted_x * y)
        half_gap = np.hypot((xx - yy) / 2, xy)
        return cls((xx + yy) / 2 + half_gap, np.maximum((xx + yy) / 2 - half_gap, 0), np.arctan2(2 * xy, xx - yy) / 2)

    @property
    def eccentricity(self) -> Floats:
        return np.sqrt(1 - ratio(self.short, self.long, 1))


def zernike_moments(regions: Regions, weights: Floats) -> Floats:
    """Orders × nuclei: the size of each polynomial's weighted mean, on the disc that reaches the farthest pixel."""
    x, y = regions.offsets
    sums = _power_sums(x.astype(np.float32), y.astype(np.float32), weights.astype(np.float32), regions.bounds)
    moments = np.zeros((len(ZERNIKE_ORDERS), len(regions)), complex)
    for moment, (n, m) in zip(moments, ZERNIKE_ORDERS, strict=True):
        half = (n - m) // 2
        moment += sums[:, m, half::-1] @ [
            (-1) ** k * comb(n - k, k) * comb(n - 2 * k, half - k) for k in range(half + 1)
        ]
    return np.abs(moments) / regions.area


@kernel("c16[:, :, ::1](f4[::1], f4[::1], f4[::1], i8[::1])")
def _power_sums(all_x: Floats, all_y: Floats, weights: Floats, bounds: Ints) -> Array:
    """By nucleus, m and k: the sum of weight × z^m × |z|^2k."""
    sums = np.zeros((len(bounds) - 1, _DEGREE + 1, _DEGREE // 2 + 1), np.complex128)
    for number in range(len(sums)):
        start, end = bounds[number], bounds[number + 1]
        squares = all_x[start:end] ** 2 + all_y[start:end] ** 2
        scale = np.float32(1 / (np.sqrt(squares.max()) + 0.5))
        x, y = all_x[start:end] * scale, all_y[start:end] * scale
        powers = np.ones((sums.shape[2], len(x)), np.float32)
        for k in range(1, len(powers)):
            for at in range(len(x)):
                powers[k, at] = powers[k - 1, at] * squares[at] * scale * scale
        real, imaginary = weights[start:end].copy(), np.zeros(len(x), np.float32)
        for m in range(_DEGREE + 1):
            for k in range((_DEGREE - m) // 2 + 1):
                real_sum, imaginary_sum = np.float32(0), np.float32(0)
                for at in range(len(x)):
                    real_sum += real[at] * powers[k, at]
                    imaginary_sum += imaginary[at] * powers[k, at]
                sums[number, m, k] = complex(real_sum, imaginary_sum)
            for at in range(len(x)):
                turned = real[at] * x[at] - imaginary[at] * y[at]
                real[at], imaginary[at] = turned, real[at] * y[at] + imaginary[at] * x[at]
    return sums
