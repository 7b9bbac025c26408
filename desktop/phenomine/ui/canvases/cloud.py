"""Many points as one picture, which is far quicker than a symbol for each."""

from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Array, Bools, Floats, blocks


@dataclass(frozen=True)
class Cloud:
    """The points in the order of drawing, so that a later one covers an earlier."""

    xs: Floats
    ys: Floats
    colors: Array  # packed RGBA; the first is the background's

    @classmethod
    def of(cls, xs: Floats, ys: Floats, rgba: Array, marked: Bools) -> "Cloud":
        """Marked points lie on top, and then the first: tables put their most interesting rows first."""
        placed = np.isfinite(xs + ys)
        order = np.concatenate([np.flatnonzero(placed & marked), np.flatnonzero(placed & ~marked)])[::-1]
        if marked.any():
            rgba[~marked, 3] = 50
        return cls(xs[order], ys[order], np.append(np.uint32(0), rgba.view(np.uint32)[order, 0]))

    def picture(self, area: tuple[float, ...], width: int, height: int, radius: float) -> Array:
        """Rows x columns x RGBA of the area given by its left, top, width and height."""
        left, top, across, down = area
        reach = int(radius)
        margin = reach + 1  # its outermost pixels take all the points that are out of view
        rows, stride = height + 2 * margin, width + 2 * margin
        latest = np.zeros((rows, stride), dtype=np.int32)
        for band in blocks(len(self.xs), 1, budget=32_000):
            x = ((self.xs[band] - left) * (width / across) + margin).clip(0, stride - 1).astype(np.intp)
            y = ((self.ys[band] - top) * (height / down) + margin).clip(0, rows - 1).astype(np.intp)
            latest.ravel()[y * stride + x] = np.arange(band.start + 1, band.stop + 1, dtype=np.int32)
        shown = np.zeros((height, width), dtype=np.int32)
        for row, column in np.argwhere(np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= radius) + 1:
            np.maximum(shown, latest[row : row + height, column : column + width], out=shown)
        return self.colors.take(shown).view(np.uint8).reshape(height, width, 4)
