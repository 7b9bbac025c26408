"""The one nucleus that a crop is centred on."""

import numpy as np
from scipy import ndimage

from phenomine_algorithms.arrays import Array, Bools, Ints


def central_nucleus(crop: Array, nuclei: Ints | None = None) -> Bools:
    """The bright body at the middle, with all its lobes: whoever cut the crop has said that it is one cell.

    Given the crop's `nuclei`, it is the most central of them instead. A crop with nothing in it gives a disc,
    so that every crop has a cell.
    """
    side = min(crop.shape)
    y, x = np.ogrid[: crop.shape[0], : crop.shape[1]]
    away = np.hypot(y - (crop.shape[0] - 1) / 2, x - (crop.shape[1] - 1) / 2)
    smooth = ndimage.gaussian_filter(crop.astype(np.float32), side / 64)
    smooth -= np.percentile(smooth, 10)
    middle = away <= max(side / 8, 1)
    # The cut follows the cell itself, so a bright neighbour cannot hide a dim cell.
    pieces = ndimage.label(smooth > 0.25 * np.percentile(smooth[middle], 90))[0]
    if nuclei is not None and nuclei[middle].any():
        pieces = nuclei
    if not pieces.any():
        return middle
    nearness = np.bincount(pieces.ravel(), np.exp(-away.ravel() / (side / 16)))
    return ndimage.binary_fill_holes(pieces == 1 + nearness[1:].argmax())
