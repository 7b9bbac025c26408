"""The wells that some fields were taken in, and what a plate map says is in them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from phenomine.data.axis import Axis
from phenomine.data.selection import Selection
from phenomine_algorithms.arrays import Bools, Ints

GENE_COLUMNS = r"gene.*|.*symbol|target|(si|sh|sg|g)rna.*|knock.?down|compound|drug|treatment|pert.*|content"
NEGATIVE = r"neg(ative)?([ _-]?(con(trol)?|ctrl))?|-|scrambled?|non[ _-]?targeting|ntc|dmso|vehicle|mock|untreated"
POSITIVE = r"pos(itive)?([ _-]?(con(trol)?|ctrl))?|\+"
_OF_A_FIELD = ("field", "time", "movie")


def wells_of(fields: Axis) -> tuple[Ints, Axis]:
    """Each field's well, and the wells with the columns that all their fields share.

    A well is always a plate and a well. Where the names tell of none, each image stands for one.
    """
    known, (plates, wells), (codes, ids) = (
        fields.annotations,
        _places(fields),
        pd.factorize(well_ids(fields), sort=True),
    )
    first = np.unique(codes, return_index=True)[1]
    columns = {"plate": plates.array[first], "well": wells.array[first]}
    for name in known.columns.drop([*columns, *_OF_A_FIELD], errors="ignore"):
        if ((values := pd.factorize(known[name])[0]) == values[first][codes]).all():
            columns[name] = known[name].array[first]
    axis = Axis.of("well", ids, columns)
    return codes, replace(axis, colors={**axis.colors, **{n: c for n, c in fields.colors.items() if n in columns}})


def well_ids(fields: Axis) -> pd.Series:
    plates, wells = _places(fields)
    return (plates + " " + wells).fillna(pd.Series(fields.ids)).str.strip()


def in_selected_wells(selection: Selection, axis: Axis) -> Bools:
    """Which wells, or fields, hold a selected gene; or else are selected wells."""
    if (genes := selection.keys.get("gene")) is not None:
        texts = [column for _, column in axis.annotations.items() if column.dtype == "str"]
        if (holding := np.any([column.isin(genes) for column in texts], axis=0)).any():
            return np.asarray(holding)
    return selection.mask("well", pd.Index(well_ids(axis))) if "well" in selection.keys else np.zeros(len(axis), bool)


def _places(fields: Axis) -> tuple[pd.Series, pd.Series]:
    known = fields.annotations
    plates = known["plate"].astype("str") if "plate" in known else pd.Series("", known.index, dtype="str")
    return plates, known["well"].astype("str") if "well" in known else pd.Series(fields.ids)


def positions(wells: Axis) -> tuple[Ints, Ints] | None:
    """The row and the column of each well from 0, if all are named like A01."""
    found = wells.annotations["well"].astype("str").str.extract(r"^([A-Z])(\d\d)$")
    if found[0].isna().any():
        return None
    return np.array([ord(row) - ord("A") for row in found[0].tolist()]), np.maximum(found[1].to_numpy(int) - 1, 0)


def column_like(axis: Axis, pattern: str) -> str | None:
    return next((name for name in axis.columns if re.fullmatch(pattern, name, re.I)), None)


def control_column(wells: Axis) -> str | None:
    """The first column that names negative controls, best of all one that is called so."""
    texts = [name for name in wells.columns if wells.annotations[name].dtype == "str"]
    texts.sort(key=lambda name: not re.search("control|ctrl|type|role", name, re.I))
    return next((name for name in texts if named_like(wells, name, NEGATIVE).any()), None)


def named_like(wells: Axis, column: str, pattern: str) -> Bools:
    return wells.annotations[column].astype("str").str.fullmatch(pattern, case=False).to_numpy(bool, na_value=False)
