"""Writing tables as tab-separated UTF-8, at full precision."""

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
        file.writelines(table_text(frame))


def write_matrix(data: Dataset, path: Path) -> None:
    write_table(data.to_frame().rename_axis(data.features.noun).reset_index(allow_duplicates=True), path)


def table_text(frame: pd.DataFrame) -> Iterator[bytes]:
    """The header and the rows, in pieces. Missing values are empty."""
    yield ("\t".join(_as_text(pd.Series(frame.columns, dtype="str")).to_pylist()) + "\n").encode()
    for rows in blocks(*frame.shape, budget=500_000):
        columns = [_as_text(column) for _, column in frame.iloc[rows].items()]
        yield "".join(f"{line}\n" for line in pc.binary_join_element_wise(*columns, "\t").to_pylist()).encode()


def _as_text(column: pd.Series) -> pa.Array:
    text = pc.cast(pa.array(column, from_pandas=True), pa.string()).fill_null("")
    if pd.api.types.is_numeric_dtype(column):
        return text
    runs = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER))
    text = pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, '[\t\n\r"]'), quoted, text)
