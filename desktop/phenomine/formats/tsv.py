"""Writing tables as tab- or comma-separated UTF-8, at full precision."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenomine.data.dataset import Dataset
from phenomine.formats.files import replacing
from phenomine_algorithms.arrays import blocks

# What a spreadsheet would run. Numbers, and signs alone such as "+/-", are harmless.
_FORMULA = r"^[=@]|^[+-].*[\w(]"
_NUMBER = r"^[+-]?[\d.,]+([eE][+-]?\d+)?$"


def write_table(frame: pd.DataFrame, path: Path) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        if path.suffix.lower() == ".csv":
            file.writelines([codecs.BOM_UTF8, *table_text(frame, ",")])  # Excel takes a CSV without it for ANSI
        else:
            file.writelines(table_text(frame))


def write_matrix(data: Dataset, path: Path) -> None:
    write_table(data.to_frame().rename_axis(data.features.noun).reset_index(allow_duplicates=True), path)


def table_text(frame: pd.DataFrame, delimiter: str = "\t") -> Iterator[bytes]:
    """The header and the rows, in pieces. Missing values are empty."""
    yield (delimiter.join(_as_text(pd.Series(frame.columns, dtype="str"), delimiter).to_pylist()) + "\n").encode()
    for rows in blocks(*frame.shape, budget=500_000):
        columns = [_as_text(column, delimiter) for _, column in frame.iloc[rows].items()]
        yield "".join(f"{line}\n" for line in pc.binary_join_element_wise(*columns, delimiter).to_pylist()).encode()


def _as_text(column: pd.Series, delimiter: str) -> pa.Array:
    text = pc.cast(pa.array(column, from_pandas=True), pa.string()).fill_null("")
    if pd.api.types.is_numeric_dtype(column):
        return text
    runs = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER))
    text = pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, f'[{delimiter}\t\n\r"]'), quoted, text)
