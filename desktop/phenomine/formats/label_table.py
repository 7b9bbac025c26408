"""Cell labels as a table: image, x, y and class."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from phenomine.data.labels import CellClass, Label, Labelling
from phenomine.data.palette import group_colors
from phenomine.data.wording import listed, match_name
from phenomine.formats.numbers import parse_numbers
from phenomine.formats.sheet import merge_letter_case, read_sheet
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
    sheet = sheet[(sheet[found["class"]] != "") & (sheet[found["image"]] != "")]
    if sheet.empty:
        raise InputError(f"{path.name} has no row with both an image and a class.")

    def place(column: int, row: int) -> str:
        return f'{path.name}, label {row + 1} (in {sheet[found["image"]].iloc[row]}), column "{"xy"[column]}"'

    positions = [pa.chunked_array([sheet[found[name]].tolist()]) for name in "xy"]
    x, y = coordinates = parse_numbers(positions, "auto", "", place)
    if len(gaps := np.argwhere(np.isnan(coordinates))):
        raise InputError(f"{place(*gaps[0])}: the position is missing.")
    codes, names = pd.factorize(merge_letter_case(sheet[found["class"]].str.normalize("NFC")))
    fingerprints = sheet[found["fingerprint"]].str.lower() if found["fingerprint"] else [""] * len(sheet)
    rows = zip(sheet[found["image"]], fingerprints, x.tolist(), y.tolist(), codes.tolist(), strict=True)
    return Labelling(
        tuple(CellClass(code, name, color) for code, (name, color) in enumerate(group_colors(names).items())),
        tuple(Label(image, fingerprint, round(x), round(y), code) for image, fingerprint, x, y, code in rows),
    )
