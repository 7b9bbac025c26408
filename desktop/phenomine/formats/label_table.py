"""Cell labels as a table: image, x, y and class."""

from pathlib import Path

import numpy as np
import pandas as pd

from phenomine.data.axis import as_numbers
from phenomine.data.labels import CellClass, Label, Labelling
from phenomine.data.palette import group_colors
from phenomine.data.wording import listed, match_name
from phenomine.formats.sheet import read_sheet
from phenomine_algorithms.errors import InputError

_COLUMNS = ("image", "x", "y", "class")


def label_table(labelling: Labelling) -> pd.DataFrame:
    names = {each.id: each.name for each in labelling.classes}
    ordered = sorted(labelling.labels, key=lambda label: (label.class_id, label.key))
    rows = [(label.image, label.x, label.y, names[label.class_id], label.fingerprint) for label in ordered]
    return pd.DataFrame(rows, columns=[*_COLUMNS, "fingerprint"])


def read_labels(path: Path) -> Labelling:
    sheet = read_sheet(path)
    found = {name: match_name(name, sheet.columns) for name in (*_COLUMNS, "fingerprint")}
    if absent := [name for name in _COLUMNS if found[name] is None]:
        raise InputError(f"{path.name} needs the columns {listed(_COLUMNS)}, but lacks {listed(absent)}.")
    sheet = sheet[sheet[found["class"]] != ""]
    x, y = as_numbers(sheet[found["x"]]), as_numbers(sheet[found["y"]])
    if x is None or y is None or not np.isfinite(x + y).all():
        raise InputError(f"The columns x and y of {path.name} must hold a position in pixels in every row.")
    codes, names = pd.factorize(sheet[found["class"]])
    fingerprints = sheet[found["fingerprint"]].str.lower() if found["fingerprint"] else [""] * len(sheet)
    rows = zip(sheet[found["image"]], fingerprints, x.tolist(), y.tolist(), codes.tolist(), strict=True)
    return Labelling(
        tuple(CellClass(code, name, color) for code, (name, color) in enumerate(group_colors(names).items())),
        tuple(Label(image, fingerprint, round(x), round(y), code) for image, fingerprint, x, y, code in rows),
    )
