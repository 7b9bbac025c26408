"""Corrections to a label image, each made by one stroke of the mouse. Each says whether it changed anything."""

import numpy as np
from scipy import ndimage
from skimage import draw, measure

from phenomine_algorithms.arrays import Bools, Floats, Ints

_SMALLEST = 4  # pixels in a piece or a drawn nucleus


def delete(labels: Ints, stroke: Ints) -> bool:
    """Remove the nuclei that the stroke, a list of x and y, touches."""
    touched = _touched(labels, _line(labels, stroke))
    labels[np.isin(labels, touched)] = 0
    return bool(len(touched))


def merge(labels: Ints, stroke: Ints) -> bool:
    """Make one nucleus of those that the stroke touches, bridged along it if they lie apart."""
    line = _line(labels, stroke)
    if len(touched := _touched(labels, line)) < 2:
        return False
    joined = np.isin(labels, touched)
    window = _window(joined | line)
    local, joined, line = labels[window], joined[window], line[window]
    free = joined | (local == 0)
    joined |= ndimage.binary_closing(np.pad(joined, 2), np.ones((3, 3)), 2)[2:-2, 2:-2] & free
    if measure.label(joined).max() > 1:
        gaps = measure.label(ndimage.binary_dilation(line) & free & ~joined)
        parts = measure.label(joined)
        for gap in range(1, gaps.max() + 1):  # the ends of the stroke lead nowhere, and are left out
            if len(_touched(parts, ndimage.binary_dilation(gaps == gap))) > 1:
                joined |= gaps == gap
    local[joined] = touched[0]
    return True


def split(labels: Ints, stroke: Ints) -> bool:
    """Cut each nucleus that the stroke crosses from side to side. No pixel is lost."""
    line, changed = _line(labels, stroke), False
    for number in _touched(labels, line):
        window = _window(labels == number)
        nucleus = labels[window] == number
        pieces = measure.label(nucleus & ~line[window], connectivity=1)
        large = np.flatnonzero(np.bincount(pieces.ravel())[1:] >= _SMALLEST) + 1
        if len(large) > 1:
            nearest = ndimage.distance_transform_edt(
                ~np.isin(pieces, large), return_distances=False, return_indices=True
            )
            owners = pieces[tuple(nearest)]
            for piece in large[1:]:
                labels[window][nucleus & (owners == piece)] = labels.max() + 1
            changed = True
    return changed


def add(labels: Ints, stroke: Ints) -> bool:
    """Make a nucleus of what the stroke encloses. It replaces any that lie mostly inside, and trims the others."""
    enclosed = draw.polygon2mask(labels.shape, stroke[:, ::-1])
    if len(stroke) < 3 or (enclosed & ~_line(labels, stroke)).sum() < _SMALLEST:
        return False
    areas = np.bincount(labels.ravel())
    labels[(2 * np.bincount(labels[enclosed], minlength=len(areas)) > areas)[labels]] = 0
    labels[enclosed] = len(areas)
    return True


def renumbered(labels: Ints) -> Ints:
    """With the nuclei numbered 1..n in their present order."""
    present = np.bincount(labels.ravel()) > 0
    present[0] = False
    return np.cumsum(present.astype(np.int32))[labels]


def centres(labels: Ints) -> Floats:
    """x and y of each of nuclei 1..n."""
    return np.reshape(ndimage.center_of_mass(labels > 0, labels, np.arange(1, labels.max() + 1)), (-1, 2))[:, ::-1]


def _line(labels: Ints, stroke: Ints) -> Bools:
    line = np.zeros(labels.shape, dtype=bool)
    for (x0, y0), (x1, y1) in zip(stroke, [*stroke[1:], stroke[-1]], strict=True):
        rows, columns = draw.line(y0, x0, y1, x1)
        within = (rows >= 0) & (rows < labels.shape[0]) & (columns >= 0) & (columns < labels.shape[1])
        line[rows[within], columns[within]] = True
    return line


def _touched(labels: Ints, pixels: Bools) -> Ints:
    return np.setdiff1d(labels[pixels], [0])


def _window(pixels: Bools) -> tuple[slice, slice]:
    return ndimage.find_objects(pixels.view(np.uint8))[0]
