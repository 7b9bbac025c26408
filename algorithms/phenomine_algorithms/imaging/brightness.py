"""How bright each nucleus is in one channel, and where in it the light lies."""

from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Array, Floats, Ints
from phenomine_algorithms.imaging.moments import ZERNIKE_ORDERS, Ellipses, zernike_moments
from phenomine_algorithms.imaging.pixels import sampled
from phenomine_algorithms.imaging.regions import Regions, ratio
from phenomine_algorithms.imaging.shape import Geometry
from phenomine_algorithms.kernels import kernel

PERCENTILES = {"p10": 10, "p25": 25, "median": 50, "p75": 75, "p90": 90}
SHELLS = 4


@dataclass(frozen=True)
class Light:
    """One channel of a field."""

    image: Floats
    background: float  # the tenth percentile of what is outside the nuclei
    values: Floats  # of the nuclei's pixels
    mean: Floats
    low: Floats
    high: Floats
    signal: Floats  # the mean of what is above the background
    relative: Floats  # each pixel's brightness above the background, over the signal: it averages 1 in a nucleus

    @classmethod
    def of(cls, regions: Regions, pixels: Array) -> "Light":
        image = np.require(pixels, np.float32, ["C", "W"])
        outside = np.sort(sampled(image)[sampled(regions.labels) == 0])
        background = float(outside[len(outside) // 10] if len(outside) else image.min())
        values = image.take(regions.places).astype(float)
        above = np.maximum(values - background, 0)
        signal = regions.mean(above)
        relative = above * regions.each(ratio(np.ones(1), signal)) + regions.each(signal == 0)
        low, high = regions.least(values), regions.most(values)
        return cls(image, background, values, regions.mean(values), low, high, signal, relative)


def measure_brightness(geometry: Geometry, light: Light) -> dict[str, Floats]:
    regions, values = geometry.regions, light.values
    centred = values - regions.each(light.mean)
    squares = centred * centred
    variance = regions.mean(squares)
    percentiles = dict(zip(PERCENTILES, _percentiles(regions, values), strict=True))
    span = light.high - light.low
    slope, curvature = _derivatives(light.image, regions.rows, regions.columns)
    edge = geometry.edge_mean(light.relative)
    return {
        "mean": light.mean,
        "total": regions.total(values),
        "sd": np.sqrt(variance),
        "min": light.low,
        "max": light.high,
        "edge": geometry.edge_mean(values),
        **percentiles,
        "signal": light.signal,
        "total_signal": light.signal * regions.area,
        "variation": ratio(np.sqrt(variance), light.signal),
        "skewness": ratio(regions.mean(squares * centred), variance**1.5),
        "kurtosis": ratio(regions.mean(squares * squares), variance**2, 3) - 3,
        "peak": regions.most(light.relative),
        "median_level": ratio(percentiles["median"] - light.low, span),
        "quartile_spread": ratio(percentiles["p75"] - percentiles["p25"], span),
        "at_max": regions.mean(values == regions.each(light.high)),
        "edge_variation": np.sqrt(geometry.edge_mean((light.relative - regions.each(edge)) ** 2)),
        "slope": ratio(regions.mean(slope), light.signal),
        "edge_slope": ratio(geometry.edge_mean(slope), light.signal),
        "roughness": ratio(regions.mean(np.abs(curvature)), light.signal),
        "sharpness": ratio(regions.mean(np.abs(curvature)), regions.mean(slope)),
    }


def measure_distribution(geometry: Geometry, light: Light) -> dict[str, Floats]:
    regions, weights = geometry.regions, light.relative
    x, y = regions.offsets
    shift_x, shift_y = regions.mean(x * weights), regions.mean(y * weights)
    glow = Ellipses.of(regions, x - regions.each(shift_x), y - regions.each(shift_y), weights)
    found = {
        "displacement": np.hypot(shift_x, shift_y) / regions.radius,
        "spread": np.sqrt(ratio(glow.long + glow.short, geometry.ellipses.long + geometry.ellipses.short, 1)),
        "eccentricity": glow.eccentricity,
    }
    inwards = (geometry.depth - 0.5) * regions.each(SHELLS / regions.most(geometry.depth))
    shells = regions.each(np.arange(len(regions)) * SHELLS) + (SHELLS - 1 - inwards.astype(np.intp))
    count, total, squares = (
        np.bincount(shells, terms, SHELLS * len(regions)).reshape(-1, SHELLS).T for terms in (None, weights, weights**2)
    )
    mean = ratio(total, count, 1)
    spread = np.sqrt(np.maximum(ratio(squares, count) - mean**2, 0))
    for name, values in {"mean": mean, "share": total / regions.area, "sd": spread}.items():
        found |= {f"shell_{shell + 1}_{name}": values[shell] for shell in range(SHELLS)}
    zernike = zernike_moments(regions, weights)
    return found | {f"zernike_{n}_{m}": moment for (n, m), moment in zip(ZERNIKE_ORDERS, zernike, strict=True)}


def correlation(regions: Regions, one: Light, other: Light) -> Floats:
    first, second = one.values - regions.each(one.mean), other.values - regions.each(other.mean)
    return ratio(regions.total(first * second), np.sqrt(regions.total(first**2) * regions.total(second**2)))


def _percentiles(regions: Regions, values: Floats) -> Floats:
    ordered = values.copy()
    for start, end in zip(regions.bounds[:-1].tolist(), regions.bounds[1:].tolist(), strict=True):
        ordered[start:end].sort()
    rank = np.outer(list(PERCENTILES.values()), regions.area - 1) / 100
    lower, upper = (ordered[regions.bounds[:-1] + side(rank).astype(np.intp)] for side in (np.floor, np.ceil))
    return lower + (upper - lower) * (rank % 1)


@kernel("f4[:, ::1](f4[:, ::1], i8[::1], i8[::1])")
def _derivatives(image: Floats, rows: Ints, columns: Ints) -> Floats:
    """The gradient's length and the Laplacian at these pixels."""
    found = np.empty((2, len(rows)), np.float32)
    for at in range(len(rows)):
        y, x = rows[at], columns[at]
        above, below = image[max(y - 1, 0), x], image[min(y + 1, image.shape[0] - 1), x]
        left, right = image[y, max(x - 1, 0)], image[y, min(x + 1, image.shape[1] - 1)]
        found[0, at] = np.sqrt(np.float64(below - above) ** 2 + np.float64(right - left) ** 2) / 2
        found[1, at] = above + below + left + right - 4 * image[y, x]
    return found
