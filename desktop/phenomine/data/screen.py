"""A screen whose cells stay on disk, since they are too many to hold."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from phenomine.data.axis import Axis
from phenomine.data.images import ImageSet, NumberedCells, Plane, Segmentation
from phenomine_algorithms.arrays import Ints


@dataclass(frozen=True, eq=False)
class PlaneTable(Sequence[tuple[Plane, ...]]):
    """An ImageSet's planes as one text for each field, since a hundred thousand objects are slow to store."""

    texts: pd.Index

    @staticmethod
    def text(planes: Sequence[Plane]) -> str:
        return json.dumps([[plane.file, plane.fingerprint, plane.index, plane.frame] for plane in planes])

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, field: Any) -> Any:
        return tuple(Plane(*plane) for plane in json.loads(self.texts[field]))

    def __iter__(self) -> Any:
        return (tuple(Plane(*plane) for plane in json.loads(text)) for text in self.texts.tolist())


@dataclass(frozen=True, eq=False)
class Screen(NumberedCells):
    """What a store held at one moment. A cell's key is its id: its image's, a colon, and its number there."""

    id: str  # the same for the same cells
    store: Path
    images: ImageSet
    channel: str
    features: Axis
    # For each field: the `part` of the store that has it, the `start` and `count` of its rows there, its `height` and
    # `width`, and its `focus` and `saturated` share.
    contents: pd.DataFrame

    @cached_property
    def first_cell(self) -> Ints:
        return np.append(0, self.contents["count"].to_numpy().cumsum())

    @cached_property
    def parts(self) -> dict[str, Ints]:
        """The fields that have cells, by part."""
        filled = np.flatnonzero(self.contents["count"])
        groups = self.contents["part"].iloc[filled]
        return {part: filled[own] for part, own in groups.groupby(groups).indices.items()}

    def keys_of(self, cells: Ints) -> pd.Index:
        fields = self.fields_of(cells)
        return self.images.fields.ids[fields] + ":" + pd.Index(cells - self.first_cell[fields] + 1).astype("str")

    def id_of(self, cell: int) -> str:
        return str(self.keys_of(np.array([cell]))[0])

    def cells_with(self, keys: pd.Index) -> Ints:
        found = pd.Series(keys, dtype="str").str.extract(r"(?s)^(.*):(\d{1,9})$")
        fields, numbers = self.images.fields.keys.get_indexer(found[0]), found[1].fillna("0").to_numpy(dtype=int)
        exists = (fields >= 0) & (numbers >= 1) & (numbers <= np.diff(self.first_cell)[fields])
        return np.where(exists, self.first_cell[fields] + numbers - 1, -1)


FoundCells = Segmentation | Screen
