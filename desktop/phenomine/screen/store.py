"""A screen's store: a folder of Parquet files, each written once and whole.

A part is a few fields: `cells/PART.parquet` has a row for each cell, and `images/PART.parquet` one for each field. The
second is written last, so a part exists only once it is complete. There is no index to keep in step, and no lock.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa

from phenomine.data.axis import Axis
from phenomine.data.images import ImageSet
from phenomine.data.screen import PlaneTable, Screen
from phenomine.formats.files import data_folder, replacing, reported
from phenomine_algorithms.arrays import Array, Floats
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.progress import SILENT, Progress

STORE_VERSION = 1
SITE_COLUMNS = ("image", "object", "x", "y", "inner_x", "inner_y")  # the measurements follow these
_FORMAT = "phenomine-screen"
_TEXT, _WHOLE = pa.string(), pa.int32()
_IMAGES = pa.schema(
    {
        **dict.fromkeys(("source", "stamp", "image", "planes"), _TEXT),
        **dict.fromkeys(("position", "time", "count", "height", "width"), _WHOLE),
        **dict.fromkeys(("focus", "saturated"), pa.float32()),
        "mask": pa.binary(),
    }
)


@dataclass(frozen=True)
class StoredField:
    """`about` is its row among the images, and `cells` its columns among the cells, without "image"."""

    about: Mapping[str, Any]
    cells: Mapping[str, Array] = field(default_factory=dict)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._indexed: dict[str, pa.Table] = {}

    @classmethod
    def for_settings(cls, root: Path | None, source: Path, settings: Mapping[str, Any]) -> Store:
        """Other settings get another folder, so that their cells are never mixed, and none are destroyed."""
        root = root or data_folder() / "stores" / f"{quote(source.name, safe='')[:40]}-{digest(source)[:8]}"
        store = cls(root / digest([STORE_VERSION, settings]))
        with reported("create", store.folder):
            store.folder.mkdir(parents=True, exist_ok=True)
        with replacing(store.folder / "store.json") as partial:
            partial.write_text(json.dumps({"format": _FORMAT, "version": STORE_VERSION, **settings}, indent=1))
        return store

    def path(self, kind: str, part: str) -> Path:
        return self.folder / kind / f"{part}.parquet"

    def write(self, plate: str, fields: Sequence[StoredField]) -> int:
        """Gives the bytes used. The same fields make the same part, so a task that runs twice adds nothing."""
        images = pa.Table.from_pylist([each.about for each in fields], _IMAGES)
        cells = None
        if filled := [each for each in fields if each.about["count"]]:
            columns = {name: np.concatenate([each.cells[name] for each in filled]) for name in filled[0].cells}
            names = images["image"].take(np.repeat(np.arange(len(fields)), images["count"].to_numpy()))
            cells = pa.table({"image": names, **{n: _narrow(n, values) for n, values in columns.items()}})
        return self._write(f"plate={quote(plate, safe='')[:100] or 'none'}", images, cells)

    def index(self, progress: Progress = SILENT) -> pd.DataFrame:
        """A row for each field, with its part and its first row there, the oldest parts first.

        A part that is damaged is removed, so that its images are done again.
        """
        with reported("read", self.folder):
            files = sorted(self.folder.glob("images/*/[!.]*.parquet"), key=lambda file: file.stat().st_mtime_ns)
        parts = [f"{file.parent.name}/{file.stem}" for file in files]
        for part in progress.each([part for part in parts if part not in self._indexed]):
            try:
                self._indexed[part] = self._read_about(part)
            except (pa.ArrowInvalid, FileNotFoundError):
                self._remove(part)
        tables = [self._indexed[part] for part in parts if part in self._indexed]
        return pa.concat_tables(tables or [_with_places(_IMAGES.empty_table().drop(["mask"]), "")]).to_pandas()

    def drop(self, unwanted: pd.DataFrame) -> None:
        """Take some rows of the index out of the store, by writing their parts anew."""
        for part, rows in unwanted.groupby("part"):
            images = self.read("images", part)
            kept = ~np.isin(images["image"].to_numpy(), rows["image"].to_numpy())
            counts = images["count"].to_numpy()
            if kept.any():
                cells = self.read("cells", part).filter(kept.repeat(counts)) if counts[kept].any() else None
                self._write(part.partition("/")[0], images.filter(kept), cells)
            self._remove(part)

    def remove_leftovers(self) -> None:
        """What a killed run left half written."""
        for file in (*self.folder.glob("*/*/.*.partial*"), *self.folder.glob("cells/*/*.parquet")):
            if file.name.startswith(".") or not self.path("images", f"{file.parent.name}/{file.stem}").exists():
                with suppress(OSError):
                    file.unlink()

    def read(self, kind: str, part: str, columns: Sequence[str] | None = None) -> pa.Table:
        with self.reading(), _opened(self.path(kind, part)) as file:
            return file.read(columns, use_threads=False)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowInvalid) as error:
            raise InputError(
                f"The screen's store in {self.folder} is missing, damaged or has changed. If it has moved, use File > "
                "Relink moved images; or rerun the step that made it."
            ) from error

    def snapshot(self, index: pd.DataFrame, folder: Path, fields: Axis, channels: Sequence[str], dna: str) -> Screen:
        """Of these rows of the index, which `fields` describes. The features are only named."""
        names = []
        if len(filled := index["part"][index["count"] > 0]):
            with self.reading(), _opened(self.path("cells", filled.iloc[0])) as file:
                names = file.schema_arrow.names[len(SITE_COLUMNS) :]
        images = ImageSet(folder, fields, tuple(channels), PlaneTable(pd.Index(index["planes"].array, dtype="str")))
        contents = index[["part", "start", "count", "height", "width", "focus", "saturated"]].reset_index(drop=True)
        id = digest([self.folder.name, index["image"].tolist(), index["part"].tolist()])
        return Screen(id, self.folder, images, dna, Axis.of("measurement", names), contents)

    def _write(self, partition: str, images: pa.Table, cells: pa.Table | None) -> int:
        import pyarrow.parquet

        part, size = f"{partition}/{digest([images['image'].to_pylist(), images['stamp'].to_pylist()])}", 0
        for kind, table in (("cells", cells), ("images", images)):
            if table is not None:
                with reported("create", (path := self.path(kind, part)).parent):
                    path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as partial:
                    options = {"use_dictionary": ["image"], "write_statistics": False, "write_page_checksum": True}
                    pyarrow.parquet.write_table(table, partial, len(table), compression="none", **options)
                    size += partial.stat().st_size
        return size

    def _read_about(self, part: str) -> pa.Table:
        with _opened(self.path("images", part)) as file:
            about = file.read(_IMAGES.names[:-1], use_threads=False)
        if count := about["count"].to_numpy().sum():
            with _opened(self.path("cells", part)) as file:
                if file.metadata.num_rows != count:
                    raise pa.ArrowInvalid("the two files of a part disagree")
        return _with_places(about, part)

    def _remove(self, part: str) -> None:
        self._indexed.pop(part, None)
        for kind in ("images", "cells"):
            with reported("remove", self.path(kind, part)):
                self.path(kind, part).unlink(missing_ok=True)


def _opened(path: Path) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(path, pre_buffer=False, page_checksum_verification=True)


def _narrow(name: str, values: Floats) -> Array:
    return values.astype(np.int32 if name in ("object", "inner_x", "inner_y") else np.float32)


def _with_places(about: pa.Table, part: str) -> pa.Table:
    counts = about["count"].to_numpy().astype(np.int64)
    about = about.append_column("part", pa.array([part] * len(about), _TEXT))
    return about.append_column("start", pa.array(counts.cumsum() - counts))
