"""The pattern of light inside each nucleus: Haralick's measures, granularity, and the shapes of its bright parts.

Brightness is first stretched from the nucleus's darkest pixel to its brightest, so exposure changes none of them.
"""

import numpy as np

from phenomine_algorithms.arrays import Array, Floats, Ints
from phenomine_algorithms.imaging.brightness import Light
from phenomine_algorithms.imaging.regions import Regions
from phenomine_algorithms.kernels import kernel, part

HARALICK = (
    "uniformity",
    "contrast",
    "correlation",
    "variance",
    "homogeneity",
    "sum_mean",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
    "information_1",
    "information_2",
)
STEPS = (1, 2, 4)
GRAINS = (1, 2, 4, 8)  # half-widths of squares, each twice the last
CUTS = (25, 50, 75)
LEVELS = 16
_PAD = 8  # the largest step and grain


def stretched(regions: Regions, light: Light) -> Array:
    """Each pixel as 0..255."""
    span = np.where(light.high > light.low, light.high - light.low, 1)
    return np.minimum((light.values - regions.each(light.low)) * 256 / regions.each(span), 255).astype(np.uint8)


def measure_texture(regions: Regions, light: Light) -> dict[str, Floats]:
    haralick, grains, parts = _measure(
        stretched(regions, light), regions.rows, regions.columns, regions.bounds, regions.boxes
    )
    return {
        **{f"{name}_{step}": haralick[:, s, n] for s, step in enumerate(STEPS) for n, name in enumerate(HARALICK)},
        **{
            f"{kind}_grains_{2 * half + 1}": grains[:, k, g]
            for k, kind in enumerate(("bright", "dark"))
            for g, half in enumerate(GRAINS)
        },
        **{
            f"above_{cut}_{name}": parts[:, c, n]
            for c, cut in enumerate(CUTS)
            for n, name in enumerate(("share", "pieces", "outline", "spread"))
        },
    }


@part
def _describe(shares: Floats) -> tuple[float, float, float]:
    """The mean, the variance and the entropy in bits of a distribution over 0, 1, 2..."""
    mean, square, entropy = 0.0, 0.0, 0.0
    for value in range(len(shares)):
        if shares[value] > 0:
            mean += value * shares[value]
            square += value * value * shares[value]
            entropy -= shares[value] * np.log2(shares[value])
    return mean, max(square - mean * mean, 0.0), entropy


@part
def _haralick(levels: Array, places: Ints, width: int, step: int, found: Floats) -> None:
    """From the pairs of pixels in all four directions. The level `LEVELS` marks the outside."""
    counts = np.zeros((LEVELS, LEVELS + 1), np.int32)
    for at in places:
        row = counts[levels[at]]
        for offset in (step, step * width, step * (width + 1), step * (width - 1)):
            row[levels[at + offset]] += 1
    pairs = counts[:, :LEVELS].sum()
    if not pairs:  # too small to have texture, so as smooth as can be
        counts[0, 0] = pairs = 1
    single, sums, gaps = np.zeros(LEVELS), np.zeros(2 * LEVELS), np.zeros(LEVELS)
    uniformity, entropy = 0.0, 0.0
    for one in range(LEVELS):
        for other in range(one + 1):
            share, cells = (counts[one, other] + counts[other, one]) / (2 * pairs), 1 + (other != one)
            if share:
                single[one] += share * cells / 2
                single[other] += share * cells / 2
                sums[one + other] += share * cells
                gaps[one - other] += share * cells
                uniformity += share * share * cells
                entropy -= share * np.log2(share) * cells
    _, variance, single_entropy = _describe(single)
    sum_mean, sum_variance, sum_entropy = _describe(sums)
    gap_mean, gap_variance, gap_entropy = _describe(gaps)
    contrast, shared = gap_variance + gap_mean**2, max(2 * single_entropy - entropy, 0.0)
    found[0], found[1], found[3] = uniformity, contrast, variance
    found[2] = 1 - contrast / (2 * variance) if variance > 1e-12 else 1.0
    for gap in range(LEVELS):
        found[4] += gaps[gap] / (1 + gap * gap)
    found[5], found[6], found[7], found[8] = sum_mean, sum_variance, sum_entropy, entropy
    found[9], found[10] = gap_variance, gap_entropy
    found[11] = -shared / single_entropy if single_entropy > 1e-12 else 0.0
    found[12] = np.sqrt(1 - 4.0**-shared)


@part
def _widen(source: Array, target: Array, shift: int) -> None:
    """The largest of each value and those `shift` before and after it."""
    before, middle, after, into = source, source[shift:], source[2 * shift :], target[shift:]
    for at in range(len(source) - 2 * shift):
        into[at] = max(before[at], middle[at], after[at])


@part
def _granularity(values: Array, places: Ints, size: int, width: int, found: Floats) -> None:
    """The share of the light that each larger opening removes. An erosion is a dilation of the negative."""
    eroded, opened, spare = np.zeros(size, np.uint8), np.zeros(size, np.uint8), np.zeros(size, np.uint8)
    for at in range(len(places)):
        eroded[places[at]] = 255 - values[at]
    whole = left = float(values.sum())
    for grain in range(len(GRAINS)):
        _widen(eroded, spare, max(GRAINS[grain] // 2, 1))
        _widen(spare, eroded, max(GRAINS[grain] // 2, 1) * width)
        opened[:] = 0
        spare[:] = 0
        for at in places:
            opened[at] = 255 - eroded[at]
        for smaller in range(grain + 1):
            _widen(opened, spare, max(GRAINS[smaller] // 2, 1))
            _widen(spare, opened, max(GRAINS[smaller] // 2, 1) * width)
        remaining = 0
        for at in places:
            remaining += opened[at]
        found[grain], left = (left - remaining) / max(whole, 1.0), float(remaining)


@part
def _bright_parts(values: Array, places: Ints, x: Floats, y: Floats, size: int, width: int, found: Floats) -> None:
    lit = np.zeros(size, np.uint8)
    for number in range(len(CUTS)):
        for at in range(len(places)):
            lit[places[at]] = values[at] >= CUTS[number] * 256 // 100
        count, joins, blocks, sum_x, sum_y, squares = 0, 0, 0, 0.0, 0.0, 0.0
        for at in range(len(places)):
            if lit[places[at]]:
                right, below = lit[places[at] + 1], lit[places[at] + width]
                count += 1
                joins += right + below
                blocks += right & below & lit[places[at] + width + 1]
                sum_x, sum_y, squares = sum_x + x[at], sum_y + y[at], squares + x[at] ** 2 + y[at] ** 2
        if count:
            variance = max(squares / count - (sum_x / count) ** 2 - (sum_y / count) ** 2, 0.0)
            found[number, 0], found[number, 1] = count / len(places), count - joins + blocks
            found[number, 2] = (4 * count - 2 * joins) / (8 * np.sqrt(count / np.pi))
            found[number, 3] = np.sqrt(2 * np.pi * variance / len(places))


@kernel("UniTuple(f8[:, :, ::1], 3)(u1[::1], i8[::1], i8[::1], i8[::1], i8[:, ::1])")
def _measure(shades: Array, rows: Ints, columns: Ints, bounds: Ints, boxes: Ints) -> tuple[Floats, Floats, Floats]:
    count = len(boxes)
    haralick, grains = np.zeros((count, len(STEPS), len(HARALICK))), np.zeros((count, 2, len(GRAINS)))
    parts = np.zeros((count, len(CUTS), 4))
    for number in range(count):
        top, left, bottom, right = boxes[number]
        own = slice(bounds[number], bounds[number + 1])
        # Each nucleus is alone in a flat, padded window, so that a neighbour is always a fixed offset away.
        width = right - left + 2 * _PAD
        size = width * (bottom - top + 2 * _PAD)
        values, y, x = shades[own], rows[own] - top + _PAD, columns[own] - left + _PAD
        places, levels = y * width + x, np.full(size, LEVELS, np.uint8)
        for at in range(len(places)):
            levels[places[at]] = values[at] // (256 // LEVELS)
        for step in range(len(STEPS)):
            _haralick(levels, places, width, STEPS[step], haralick[number, step])
        _granularity(values, places, size, width, grains[number, 0])
        _granularity(~values, places, size, width, grains[number, 1])
        _bright_parts(values, places, x, y, size, width, parts[number])
    return haralick, grains, parts
