"""Values as JSON, with their bulk in content-addressed chunks.

Only the types named here can be stored, so a session file names no class or module, and holds no code.
"""

import dataclasses
import hashlib
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from phenomine.data import figures, plots
from phenomine.data.axis import Axis
from phenomine.data.dataset import Dataset
from phenomine.data.images import ImageSet, Mask, Plane, Segmentation
from phenomine.data.labels import CellClass, Label
from phenomine.data.result import Result, Table
from phenomine.data.selection import Region, Selection
from phenomine.session.graph import Node
from phenomine.steps.catalogue import step_type
from phenomine.steps.step import Step
from phenomine_algorithms.arrays import Array
from phenomine_algorithms.cluster.tree import Tree
from phenomine_algorithms.significance.robust_null import RobustNull

# These names, and the names of the types' fields, are part of the file format.
RECORDS: dict[str, type] = {
    "axis": Axis,
    "class": CellClass,
    "curve": figures.Curve,
    "dataset": Dataset,
    "heatmap": figures.Heatmap,
    "images": ImageSet,
    "label": Label,
    "mask": Mask,
    "micrographs": figures.Micrographs,
    "node": Node,
    "plane": Plane,
    "region": Region,
    "result": Result,
    "scatter": figures.Scatter,
    "segmentation": Segmentation,
    "selection": Selection,
    "table": Table,
    "tree": Tree,
    "tiles": figures.Tiles,
    "plots": plots.Plots,
    "panel": plots.Panel,
    "layer": plots.Layer,
    "ma-plots": plots.MaPlots,
    "group-plots": plots.GroupPlots,
    "null-plots": plots.NullPlots,
    "path-plots": plots.PathPlots,
    "robust-null": RobustNull,
}
_NAMES = {kind: name for name, kind in RECORDS.items()}
CHUNK_BYTES = 2**22


def chunk_id(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()


class Encoder:
    """Encodes one value. `put` stores a chunk and returns its id; without it the value must be small."""

    def __init__(self, put: Callable[[memoryview], str] | None = None) -> None:
        self._put = put
        self._done: dict[int, tuple[object, Any]] = {}  # a result holds the same data in several places

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if id(value) not in self._done:
            self._done[id(value)] = value, self._encode(value)
        return self._done[id(value)][1]

    def _encode(self, value: Any) -> Any:
        match value:
            case tuple() | list():
                return [self(item) for item in value]
            case Path():
                return {"$": "path", "absolute": str(value)}
            case Step():
                return {"$": "step", "use": value.use, "parameters": self(dict(value))}
            case bytes():
                return {"$": "bytes", "chunks": self._chunks(value)}
            case np.ndarray() if value.dtype.kind in "biuf":
                flat = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
                return {"$": "array", "type": value.dtype.str, "shape": value.shape, "chunks": self._chunks(flat)}
            case pd.Index() if self._put is None:
                return {"$": "texts", "items": value.tolist()}
            case pd.Index():
                return {"$": "index", "chunks": self._chunks(_to_parquet(value.to_frame()))}
            case pd.DataFrame():
                chunks = self._chunks(_to_parquet(value)) if len(value.columns) else []
                return {"$": "frame", "rows": len(value), "columns": list(value.columns), "chunks": chunks}
            case Mapping():
                return {"$": "map", "items": [[key, self(item)] for key, item in value.items()]}
        fields = {field.name: self(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"$": _NAMES[type(value)], **fields}

    def _chunks(self, content: Any) -> list[str]:
        if self._put is None:
            raise TypeError("Only results can hold arrays and tables.")
        view = memoryview(content)
        return [self._put(view[start : start + CHUNK_BYTES]) for start in range(0, len(view), CHUNK_BYTES)]


class Decoder:
    def __init__(self, get: Callable[[str], bytes]) -> None:
        self._get = get
        # Results that shared a matrix when they were made share it again when they are read.
        self._arrays = weakref.WeakValueDictionary[str, Array]()

    def __call__(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(self(item) for item in value)
        if not isinstance(value, dict):
            return value
        match value["$"]:
            case "path":
                return Path(value["absolute"])
            case "step":
                return step_type(value["use"])(**self(value["parameters"]))
            case "bytes":
                return self._bytes(value)
            case "array":
                return self._array(value)
            case "texts":
                return pd.Index(value["items"], dtype="str")
            case "index":
                return pd.Index(_from_parquet(self._bytes(value)).iloc[:, 0].array)
            case "frame" if value["columns"]:
                return _from_parquet(self._bytes(value)).set_axis(value["columns"], axis=1)
            case "frame":
                return pd.DataFrame(index=range(value["rows"]))
            case "map":
                return {key: self(item) for key, item in value["items"]}
        return RECORDS[value["$"]](**{name: self(item) for name, item in value.items() if name != "$"})

    def _bytes(self, value: dict[str, Any]) -> bytes:
        return b"".join(map(self._get, value["chunks"]))

    def _array(self, value: dict[str, Any]) -> Array:
        if (array := self._arrays.get(key := str(value))) is None:
            if np.dtype(value["type"]).kind not in "biuf":
                raise ValueError("an array holds something other than numbers")
            array = np.empty(value["shape"], value["type"])
            flat = array.reshape(-1).view(np.uint8)
            for start, chunk in zip(range(0, len(flat), CHUNK_BYTES), value["chunks"], strict=True):
                flat[start : start + CHUNK_BYTES] = np.frombuffer(self._get(chunk), np.uint8)
            self._arrays[key] = array
        return array


def _to_parquet(frame: pd.DataFrame) -> pa.Buffer:
    import pyarrow.parquet

    columns = [pa.array(column, from_pandas=True) for _, column in frame.items()]
    sink = pa.BufferOutputStream()
    table = pa.table(columns, names=[str(number) for number in range(len(columns))])
    pyarrow.parquet.write_table(table, sink, use_dictionary=False, write_statistics=False)
    return sink.getvalue()


def _from_parquet(content: bytes) -> pd.DataFrame:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(pa.BufferReader(content)).read().to_pandas(ignore_metadata=True)
