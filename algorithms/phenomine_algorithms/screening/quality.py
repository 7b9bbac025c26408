"""Telling blurred and saturated fields from good ones."""

import numpy as np

from phenomine_algorithms.arrays import Array, Bools, Floats
from phenomine_algorithms.screening.plates import robust_spread

MOST_SATURATED = 0.01  # of the pixels


def focus(pixels: Array) -> float:
    """The energy of fine edges, less that of the camera's noise, over that of coarse ones. NaN if there are none."""
    if min(pixels.shape) < 32:
        return np.nan
    fine = _binned(pixels.astype(np.float32), 2)
    coarse = _edge_energy(_binned(fine, 4))
    # Half of the differences between neighbouring pixels are taken to be noise alone.
    noise = (1.4826 * np.median(np.abs(np.diff(pixels[::4].astype(np.float32), axis=1)))) ** 2 / 4
    return max(_edge_energy(fine) - 2 * float(noise), 1e-3 * coarse) / coarse if coarse else np.nan


def saturated_share(pixels: Array) -> float:
    """Of the pixels at the top of a camera's range."""
    top = float(pixels.max())
    is_full = top in (255, 1023, 4095, 16383, 65520, 65535) and pixels.dtype.kind in "ui"
    return np.count_nonzero(pixels == top) / pixels.size if is_full else 0.0


def blurred(focuses: Floats) -> Bools:
    """The fields that are far less sharp than the screen's usual one."""
    logs = np.log(focuses)
    if not len(known := logs[np.isfinite(logs)]):
        return np.zeros(len(logs), dtype=bool)
    return logs < np.median(known) - max(4 * robust_spread(known), np.log(1.5))


def _binned(pixels: Floats, size: int) -> Floats:
    rows, columns = (side - side % size for side in pixels.shape)
    across = np.sum([pixels[:rows, start:columns:size] for start in range(size)], axis=0)
    return np.sum([across[start::size] for start in range(size)], axis=0) / size**2


def _edge_energy(pixels: Floats) -> float:
    return float(sum(np.square(np.diff(pixels, axis=axis)).mean() for axis in (0, 1)))
