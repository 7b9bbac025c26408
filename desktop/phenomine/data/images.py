"""Sets of microscope images, and the nuclei found in them."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from phenomine.data.axis import Axis
from phenomine.data.wording import counted
from phenomine_algorithms.arrays import Floats, Ints

_NO_FIELDS = Axis.of("image", [])


@dataclass(frozen=True)
class Plane:
    """Where one channel of one field is stored."""

    file: str  # relative to the folder, with forward slashes
    fingerprint: str  # SHA-256 of the file; then ":" and the frame, if it has several; "" if unknown
    index: int | None  # which of the frame's planes; None for their mean
    frame: int | None = None  # which position and time point, in a file that holds several

    @property
    def name(self) -> str:
        """The file's, with a number before the suffix if it holds several frames."""
        stem, dot, suffix = self.file.rpartition(".")
        return self.file if self.frame is None else f"{stem}_{self.frame + 1:04}{dot}{suffix}"


@dataclass(frozen=True, eq=False)
class ImageSet:
    """Fields of view, each with the same channels. The pixels stay in their files."""

    folder: Path
    fields: Axis
    channels: tuple[str, ...]
    planes: Sequence[tuple[Plane, ...]]  # by field, then channel

    def __str__(self) -> str:
        return f"{self.fields} × {counted(len(self.channels), 'channel')}"

    def only(self, field: int) -> ImageSet:
        """One field, without annotations, which is little to send to a worker."""
        return ImageSet(self.folder, _NO_FIELDS, self.channels, (self.planes[field],))


@dataclass(frozen=True)
class Mask:
    """A label image, kept compressed since it is mostly background."""

    height: int
    width: int
    count: int
    packed: bytes

    @classmethod
    def of(cls, labels: Ints) -> Mask:
        count = int(labels.max())
        return cls(labels.shape[0], labels.shape[1], count, zlib.compress(labels.astype(_type(count)).tobytes(), 1))

    def labels(self) -> Ints:
        """0 for the background, and 1..count for the nuclei."""
        return np.frombuffer(zlib.decompress(self.packed), _type(self.count)).reshape(self.height, self.width)


def _type(count: int) -> str:
    return "<u2" if count < 2**16 else "<u4"


class NumberedCells:
    """The nuclei of some fields. Cells are numbered from 0, field after field, in the order of their labels."""

    images: ImageSet
    channel: str

    def __str__(self) -> str:
        return counted(self.count, "nucleus")

    @cached_property
    def first_cell(self) -> Ints:
        """For each field, its first cell; then the number of cells."""
        raise NotImplementedError

    @property
    def count(self) -> int:
        return int(self.first_cell[-1])

    def fields_of(self, cells: Ints) -> Ints:
        return np.searchsorted(self.first_cell, cells, side="right") - 1

    def plane(self, field: int) -> Plane:
        """The plane that was segmented."""
        return self.images.planes[field][self.images.channels.index(self.channel)]


@dataclass(frozen=True, eq=False)
class Segmentation(NumberedCells):
    images: ImageSet
    channel: str
    masks: tuple[Mask, ...]  # one for each field
    cells: Axis

    @cached_property
    def first_cell(self) -> Ints:
        return np.cumsum([0, *(mask.count for mask in self.masks)])

    def keys_of(self, cells: Ints) -> pd.Index:
        return self.cells.keys[cells]

    def id_of(self, cell: int) -> str:
        return str(self.cells.ids[cell])

    def cells_with(self, keys: pd.Index) -> Ints:
        """-1 for a key that is not one of these."""
        return self.cells.keys.get_indexer(keys)


def cell_columns(homes: Axis, x: Floats, y: Floats) -> dict[str, Any]:
    """The annotations of cells, given the field of each."""
    inherited = {(f"{n} (map)" if n in ("image", "x", "y") else n): homes.annotations[n] for n in homes.columns}
    return {"image": homes.ids, **inherited, "x": x, "y": y}


def replicate_columns(cells: Axis) -> tuple[str, ...]:
    """The largest unit that the cells share. A crop's own "image" is the crop; its table's is "image (map)"."""
    if "well" in cells.columns:
        return ("plate", "well") if "plate" in cells.columns else ("well",)
    shared = (name for name in ("movie", "image (map)") if name in cells.columns)
    return (next((name for name in shared if cells.annotations[name].nunique() > 1), "image"),)
