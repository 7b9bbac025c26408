"""Sets of microscope images, and the nuclei found in them."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from phenomine.data.axis import Axis
from phenomine.data.wording import counted
from phenomine_algorithms.arrays import Ints


@dataclass(frozen=True)
class Plane:
    """Where one channel of one field is stored."""

    file: str  # relative to the folder, with forward slashes
    fingerprint: str  # SHA-256 of the file; then ":" and the frame, if it has several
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
    planes: tuple[tuple[Plane, ...], ...]  # by field, then channel

    def __str__(self) -> str:
        return f"{self.fields} × {counted(len(self.channels), 'channel')}"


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


@dataclass(frozen=True, eq=False)
class Segmentation:
    images: ImageSet
    channel: str
    masks: tuple[Mask, ...]  # one for each field
    cells: Axis  # field after field, in the order of their labels

    def __str__(self) -> str:
        return counted(len(self.cells), "nucleus")

    @cached_property
    def first_cell(self) -> Ints:
        """For each field, the position of its first cell; then the number of cells."""
        return np.cumsum([0, *(mask.count for mask in self.masks)])

    def plane(self, field: int) -> Plane:
        """The plane that was segmented."""
        return self.images.planes[field][self.images.channels.index(self.channel)]
