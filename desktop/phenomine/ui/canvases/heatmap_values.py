"""A heatmap's values at each level of detail. Nothing here touches Qt, so it is prepared on a worker."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phenomine.data.axis import Axis
from phenomine.data.figures import Heatmap
from phenomine_algorithms.arrays import Bools, Floats, Ints, blocks
from phenomine_algorithms.cluster.tree import Tree
from phenomine_algorithms.normalize.standardize import Standardizer
from phenomine_algorithms.progress import SILENT, Progress
from phenomine_algorithms.threads import side_by_side

Shading = Literal["z-score", "centred", "as is"]
Merging = Literal["mean", "extreme"]

_FEWEST_BINS = 128
_MOST_THREADS = 8


@dataclass
class Side:
    """The rows or the columns, in the order drawn."""

    axis: Axis
    order: Ints
    tree: Tree | None
    stems: Floats
    marked: Bools  # which are selected

    @classmethod
    def of(cls, axis: Axis, tree: Tree | None) -> "Side":
        order = tree.order if tree else np.arange(len(axis))
        return cls(
            axis.take(order), order, tree, tree.stems() if tree else np.empty(0), np.zeros(len(axis), dtype=bool)
        )


class HeatmapValues:
    """Screens have fewer pixels than data have genes, and scaling the picture would skip rows. So rows and columns
    are merged in pairs, again and again, and a view takes the finest level that fits its pixels."""

    def __init__(self, figure: Heatmap, shading: Shading, merging: Merging, progress: Progress) -> None:
        data = figure.data
        self.rows = Side.of(data.features, figure.feature_tree)
        self.columns = Side.of(data.observations, figure.observation_tree)
        self._merging = merging
        values: Floats = np.empty(data.values.shape[::-1], dtype=np.float32)

        def fill(band: slice, _: Progress) -> None:
            block = data.values.take(self.rows.order[band], axis=1)[self.columns.order]
            if shading != "as is":
                block = Standardizer.fit(block, scale=shading == "z-score").apply(block, fill=False)
            values[band] = block.T

        side_by_side(fill, blocks(*values.shape, budget=500_000), _MOST_THREADS, progress)
        sample = values[:: len(values) // 300 + 1, :: values.shape[1] // 300 + 1]
        low, high = (
            np.percentile(np.nan_to_num(sample[~np.isnan(sample)]), [1, 99]) if np.isfinite(sample).any() else (0, 1)
        )
        self.centre = 0.0 if shading != "as is" or low < 0 < high else float(low + high) / 2
        self.reach = 3.0 if shading == "z-score" else float(max(high - self.centre, self.centre - low)) or 1.0
        self._levels = {(0, 0): values}
        depths = [level_for(count, _FEWEST_BINS) for count in values.shape]
        for row_level in progress.each(range(depths[0] + 1)):
            self._level(row_level, 0)
        self._level(0, depths[1] if values.shape[1] > len(values) else 0)

    def window(
        self, rows: tuple[float, float], columns: tuple[float, float], height: float, width: float
    ) -> tuple[Floats, list[tuple[int, int, int]]]:
        """The values in view; and for each axis the first and last item that they cover, and the items in a bin."""
        spans = []
        for (low, high), pixels in ((rows, height), (columns, width)):
            size = 2 ** level_for(high - low, pixels)
            spans.append((int(max(low, 0) // size) * size, int(-(-high // size)) * size, size))
        level = self._level(*(size.bit_length() - 1 for _, _, size in spans))
        return level[tuple(slice(first // size, last // size) for first, last, size in spans)], spans

    def _level(self, rows: int, columns: int) -> Floats:
        if (rows, columns) not in self._levels:
            coarser_rows = rows > 0 and (
                columns == 0 or (rows - 1, columns) in self._levels or (0, columns) in self._levels
            )
            if coarser_rows:
                self._levels[rows, columns] = self._halved(self._level(rows - 1, columns))
            else:
                self._levels[rows, columns] = self._halved(self._level(rows, columns - 1).T).T
        return self._levels[rows, columns]

    def _halved(self, values: Floats) -> Floats:
        merged = np.empty_like(values[::2])
        merged[-1] = values[-1]

        def fill(band: slice, _: Progress) -> None:
            first, second = values[::2][band], values[1::2][band]
            if self._merging == "mean":
                np.multiply(first + second, 0.5, out=merged[band])
                if np.isnan(merged[band].sum()):  # one that is missing yields to the other
                    merged[band] = (np.fmin(first, second) + np.fmax(first, second)) / 2
            else:
                is_further = (np.abs(second - self.centre) > np.abs(first - self.centre)) | np.isnan(first)
                merged[band] = np.where(is_further, second, first)

        side_by_side(fill, blocks(len(values) // 2, values.shape[1], budget=1_000_000), _MOST_THREADS, SILENT)
        return merged


def level_for(items: float, pixels: float) -> int:
    """How often items must be merged in pairs until there is a pixel for each."""
    return max(0, int(np.ceil(np.log2(max(items, 1) / max(pixels, 1)))))
