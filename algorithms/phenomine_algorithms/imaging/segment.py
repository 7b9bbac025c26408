"""The classical way to find bright nuclei on a dark background: threshold, then watershed."""

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.segmentation import watershed

from phenomine_algorithms.arrays import Array, Bools, Floats, Ints
from phenomine_algorithms.imaging.pixels import is_blank
from phenomine_algorithms.progress import SILENT, Progress

_USUAL_DIAMETER = 24


def segment_nuclei(
    image: Array, diameter: float | None = None, threshold: float = 1.0, progress: Progress = SILENT
) -> Ints:
    """A label image: 0 for the background, and 1..n for the nuclei. A blank image has none.

    `diameter` is the typical width in pixels, estimated if not given. `threshold` scales the brightness cut.
    """
    pixels = image.astype(np.float32)
    if is_blank(pixels):
        return np.zeros(image.shape, dtype=np.int32)
    diameter = diameter or _typical_diameter(pixels)
    progress.report(0.3)
    foreground = _foreground(pixels, diameter, threshold)
    progress.report(0.6)
    labels = _split_clumps(foreground, pixels, diameter)
    progress.report(0.95)
    keep = np.bincount(labels.ravel()) >= max(4, 0.08 * diameter**2)
    keep[0] = False
    return (np.cumsum(keep, dtype=np.int32) * keep)[labels]


def _above_background(smooth: Floats, width: float) -> Floats:
    """Take away light that varies more slowly than `width` pixels."""
    step = max(1, int(width / 12))
    size = max(3, round(width / step))
    # Without the border, light that rises towards an edge would look like a ridge there.
    coarse = ndimage.grey_opening(np.pad(smooth[::step, ::step], size, mode="edge"), size=(size, size))
    coarse = ndimage.uniform_filter(coarse, size)[size:-size, size:-size]
    background = np.repeat(np.repeat(coarse, step, axis=0), step, axis=1)[: smooth.shape[0], : smooth.shape[1]]
    return np.maximum(smooth - background, 0)


def _cut(signal: Floats) -> float:
    # On the square root, a few very bright nuclei cannot lift the cut above the dim ones.
    return float(threshold_otsu(np.sqrt(signal[::2, ::2]))) ** 2


def _fill_holes(mask: Bools) -> Bools:
    gaps, count = ndimage.label(np.pad(~mask, 1, constant_values=True))
    return (gaps != gaps[0, 0])[1:-1, 1:-1] if count > 1 else mask


def _typical_diameter(pixels: Floats) -> float:
    signal = _above_background(ndimage.gaussian_filter(pixels, 1.2), 200)
    depth = ndimage.distance_transform_edt(np.pad(signal > _cut(signal), 1))
    blobs, count = ndimage.label(depth)
    radii = np.zeros(count + 1)
    np.maximum.at(radii, blobs[blobs > 0], depth[blobs > 0])
    radii = np.sort(radii[1:])
    if not len(radii):
        return _USUAL_DIAMETER
    # Weighting by size keeps specks from outvoting the nuclei.
    weights = np.cumsum(radii)
    return max(6.0, 2.2 * float(radii[np.searchsorted(weights, weights[-1] / 2)]))


def _foreground(pixels: Floats, diameter: float, threshold: float) -> Bools:
    signal = _above_background(ndimage.gaussian_filter(pixels, max(0.6, diameter / 20)), 5 * diameter)
    cut = _cut(signal)
    # A nucleus ends where it has fallen to a share of its own brightness, however bright it is.
    nearby_peak = ndimage.maximum_filter(signal, size=int(diameter * 0.6) | 1)
    mask = signal > threshold * np.maximum(0.75 * cut, 0.42 * nearby_peak)
    filled = _fill_holes(mask)
    holes, _ = ndimage.label(filled & ~mask)
    # Larger holes are the background between touching nuclei.
    is_gap = np.bincount(holes.ravel()) > 0.1 * diameter**2
    is_gap[0] = False
    return filled & ~is_gap[holes]


def _split_clumps(foreground: Bools, pixels: Floats, diameter: float) -> Ints:
    depth = ndimage.distance_transform_edt(foreground).astype(np.float32)
    relief = ndimage.gaussian_filter(depth, diameter / 15)
    glow = ndimage.gaussian_filter(pixels, diameter / 6)
    glow -= glow.min()
    relief *= np.sqrt(glow / np.maximum(ndimage.maximum_filter(glow, size=int(diameter) | 1), 1e-30))
    peaks = foreground & (relief == ndimage.maximum_filter(relief, size=int(diameter * 0.45) | 1))
    seeds, _ = ndimage.label(peaks, np.ones((3, 3)))
    return watershed(-relief, seeds, mask=foreground)
