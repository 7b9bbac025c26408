"""AnnData files, through the optional anndata package."""

import warnings
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

import numpy as np
import pandas as pd

from phenomine.data.axis import Axis
from phenomine.data.dataset import Dataset, Scale
from phenomine.data.wording import listed, offer
from phenomine.formats.files import replacing
from phenomine.formats.limits import check_values
from phenomine.formats.matrix import Choices, Matrix, Side, as_texts
from phenomine.formats.matrix_text import blank_out
from phenomine_algorithms.arrays import blocks
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.progress import Progress

SIGNATURE = b"\x89HDF"
_KEY = "phenomine"  # in `uns`
_IDS = "phenomine_id"  # a column that holds the ids where they repeat, since AnnData's names should not


def _anndata() -> ModuleType:
    try:
        return import_module("anndata")
    except ImportError as error:
        raise InputError(
            '.h5ad files need the optional package anndata. Install it in Phenomine\'s environment: "pip install anndata".'
        ) from error


def read_h5ad(path: Path, choices: Choices, progress: Progress) -> Matrix:
    anndata = _anndata()
    with warnings.catch_warnings(action="ignore"):  # about old layouts and repeated names, which are both fine here
        try:
            stored = anndata.read_h5ad(path, backed="r")
            try:
                return _read(stored, path.name, choices, progress)
            finally:
                stored.file.close()
        except InputError:
            raise
        except Exception as error:  # anndata and HDF5 raise many kinds
            progress.check()
            raise InputError(f"{path.name} is damaged, or is an HDF5 file that is not AnnData.") from error


def _read(stored: Any, name: str, choices: Choices, progress: Progress) -> Matrix:
    parts = {"X": stored} if "X" in stored.file else {}
    parts |= {layer: stored for layer in stored.layers if layer} | ({} if stored.raw is None else {"raw": stored.raw})
    if (part := choices.part or next(iter(parts), "X")) not in parts:
        raise InputError(f'{name} has no values called "{part}". {offer(part, parts)}', field="part")
    check_values(name, stored.n_obs, parts[part].n_vars)
    source = parts[part].X if part in ("X", "raw") else stored.layers[part]
    values = np.empty((stored.n_obs, parts[part].n_vars))
    if not values.size:
        raise InputError(f"{name} has no values.")
    if getattr(source, "format", "") == "csc" and hasattr(source, "to_memory"):  # its rows are not stored together
        source = source.to_memory().tocsr()
    for rows in progress.each(blocks(*values.shape)):
        values[rows] = band.toarray() if hasattr(band := source[rows], "toarray") else band
    blank_out(values, choices.missing)
    ours, others = stored.uns.get(_KEY, {}), [f'"{other}"' for other in parts if other != part]
    notes = [f'Read "{part}". It also holds {listed(others)}: see Worksheet or layer.'] if others else []
    return Matrix(
        values.T,
        _side(parts[part].var),
        _side(stored.obs),
        format="AnnData",
        notes=tuple(notes),
        samples_in="rows",
        scale=ours["scale"] if part == "X" and ours.get("scale") in get_args(Scale) else None,
        replicate=tuple(map(str, ours.get("replicate", ()))),
    )


def _side(frame: pd.DataFrame) -> Side:
    annotations = {str(name): as_texts(column) for name, column in frame.items()}
    ids = annotations.pop(_IDS) if _IDS in annotations else as_texts(frame.index.to_series())
    return Side(pd.Index(ids.array), annotations)


def write_h5ad(data: Dataset, path: Path) -> None:
    ours = {"scale": data.scale, "replicate": np.array(data.replicate, dtype=object)}
    stored = _anndata().AnnData(data.values, _frame(data.observations), _frame(data.features), uns={_KEY: ours})
    with replacing(path) as partial:
        stored.write_h5ad(partial, convert_strings_to_categoricals=False)


def _frame(axis: Axis) -> pd.DataFrame:
    """With text as Python objects and categories, which every version of anndata can write and read."""
    columns = dict(axis.annotations.items()) | ({} if axis.ids.is_unique else {_IDS: pd.Series(axis.ids)})
    frame = pd.DataFrame(index=pd.Index(axis.keys, dtype=object))
    for name, column in columns.items():
        if pd.api.types.is_numeric_dtype(column):
            stored = column.to_numpy()
        else:
            codes, groups = pd.factorize(column.astype("str"), sort=True)
            stored = pd.Categorical.from_codes(codes, pd.Index(groups, dtype=object))
        frame[name.replace("/", "|")] = stored  # HDF5 takes a slash for a folder
    return frame
