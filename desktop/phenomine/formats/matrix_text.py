"""A matrix of values in delimited text."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenomine.data.axis import make_unique
from phenomine.data.wording import listed
from phenomine.formats.delimited import Cells, is_blank, read_cells, trimmed
from phenomine.formats.numbers import Decimal, is_missing, looks_numeric, parse_numbers
from phenomine.formats.sheet import as_annotation
from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.progress import SILENT, Progress

Header = Literal["auto", "present", "absent"]

_ID_HEADING = re.compile(r"gene|probe|symbol|name|sample|patient|feature|transcript|time|orf|(\b|_)u?id(\b|_)", re.I)
# Numbers that describe a gene, as featureCounts, Cluster 3.0 and annotation services write them.
_DESCRIPTIVE = re.compile(r"chr(omosome)?|start|end|(gene.?)?length|gweight|gorder|entrez.*|gene.?id", re.I)
_SUMMARY_ROW = r"^(__\w+|EWEIGHT|EORDER|(?i:(grand )?totals?|sum):?)$"


@dataclass(frozen=True)
class TextMatrix:
    values: Floats  # the file's columns x its rows
    column_ids: pd.Index
    row_ids: pd.Index | None  # None if the rows have no names
    corner: str  # the heading of the row ids
    row_annotations: dict[str, pd.Series]
    notes: tuple[str, ...]


def read_text_matrix(
    path: Path, decimal: Decimal = "auto", header: Header = "auto", progress: Progress = SILENT
) -> TextMatrix:
    cells = read_cells(path, progress=progress.part(0, 0.7))
    names, columns, notes = cells.first_row, cells.columns, []
    # Spread over the file, so that a run of odd rows cannot decide what a column is.
    probe = np.unique(np.linspace(0, len(columns[0]) - 1, 24).astype(int))
    examples = [[cell.strip() for cell in column.take(probe).to_pylist()] for column in columns]
    headless = not _has_header(cells, examples) if header == "auto" else header == "absent"
    if headless:
        columns = [pa.chunked_array([[cell], *column.chunks]) for cell, column in zip(names, columns, strict=True)]
        names = ["", *(f"column {number}" for number in range(2, len(names) + 1))]
        notes.append("The file has no header, so its columns were numbered.")

    id_column, text, numeric = _roles(names, examples)
    if not numeric:
        raise InputError(f"{cells.name} has no columns of numbers. If it is a sample sheet, open it with its matrix.")
    if text:
        notes.append(f"Kept as descriptions, not as values: {listed(names[i] for i in text)}.")

    rows = np.arange(len(columns[0]))
    ids = None if id_column is None else trimmed(columns[id_column])
    if ids is not None and (summary := pc.match_substring_regex(ids, _SUMMARY_ROW).to_numpy()).any():
        notes.append(f"Left out as summary rows: {listed(ids.filter(summary).to_pylist())}.")
        rows = rows[~summary]
        columns, ids = [column.take(rows) for column in columns], ids.take(rows)

    def place(column: int, row: int) -> str:
        item = "" if ids is None else f' ("{ids[row]}")'
        return f'{cells.place(rows[row] - headless)}{item}, column "{names[numeric[column]]}"'

    if not len(rows):
        raise InputError(f"{cells.name} has no rows of data below its header.")
    values = parse_numbers([columns[i] for i in numeric], decimal, cells.delimiter, place, progress.part(0.7, 1))
    if np.isnan(np.fmax.reduce(values, axis=None)):
        raise InputError(f"{cells.name} has no values: every cell is empty.")
    if ids is not None and (nameless := np.flatnonzero(is_blank(ids).to_numpy())).size:
        rows = np.delete(np.arange(len(ids)), nameless[np.isnan(values[:, nameless]).all(axis=0)])
        values, ids, columns = values.take(rows, axis=1), ids.take(rows), [column.take(rows) for column in columns]
    headings = make_unique(pd.Index([names[i] or f"column {i + 1}" for i in text], dtype="str"))
    return TextMatrix(
        values,
        pd.Index([names[i] or f"column {i + 1}" for i in numeric], dtype="str"),
        None if ids is None else pd.Index(pd.array(ids, dtype="str")),
        "" if id_column is None else names[id_column],
        {heading: as_annotation(columns[i]) for heading, i in zip(headings, text, strict=True)},
        tuple(notes),
    )


def _is_text(cells: list[str]) -> bool:
    if all(map(looks_numeric, cells[: len(cells) // 4 + 1])):  # the usual case, decided early
        return False
    filled = [cell for cell in cells if not is_missing(cell)]
    words = sum(not looks_numeric(cell) for cell in filled)
    return words > 0.75 * len(filled)


def _roles(names: list[str], examples: list[list[str]]) -> tuple[int | None, list[int], list[int]]:
    """The column of ids if there is one, the columns that describe the rows, and the columns of values."""
    worded = [i for i, cells in enumerate(examples) if _is_text(cells)]
    ids: int | None = 0
    if 0 not in worded and not _ID_HEADING.search(names[0]):
        named = [i for i, name in enumerate(names) if names[0] and _ID_HEADING.search(name)]
        named = [i for i in named if not all(looks_numeric(cell) or is_missing(cell) for cell in examples[i])]
        fractions = any(re.search(r"[.,]\d", cell) for cell in examples[0])
        like_next = names[0] and [_shape(names[0])] == [_shape(name) for name in names[1:2]]
        if fractions or like_next or named[-1:] == [len(names) - 1]:  # the first column holds values too
            ids = next(iter(named), None)
    others = [i for i in range(len(names)) if i != ids]
    described = [i for i in others if _DESCRIPTIVE.fullmatch(names[i])]
    numeric = sorted(set(others).difference(worded, described))
    # Descriptions stand before or after the values; text between them is a spoilt column of values.
    described += [i for i in worded if i != ids and not (numeric and numeric[0] < i < numeric[-1])]
    return ids, sorted(set(described)), sorted(set(others).difference(described))


def _shape(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _has_header(cells: Cells, examples: list[list[str]]) -> bool:
    corner, *others = cells.first_row
    above_numbers = [name for name, below in zip(others, examples[1:], strict=True) if not _is_text(below)]
    filled = [name for name in above_numbers if not is_missing(name)]
    if not corner or not filled or 2 * sum(map(looks_numeric, filled)) < len(filled):
        return True
    if _ID_HEADING.search(corner) and not re.search(r"\d", corner):
        return True

    def has_fractions(row: list[str]) -> bool:
        return any(re.search(r"\d[.,]\d", cell) for cell in row if looks_numeric(cell))

    if all(map(looks_numeric, filled)) and (has_fractions(filled) or _shape(corner) in map(_shape, examples[0])):
        return False
    if has_fractions([cell for below in examples[1:] for cell in below]) and not has_fractions(filled):
        return True
    raise InputError(
        f'{cells.place(-1)}, may be a header or a row of values. Set header (under Advanced) to "present" or "absent".',
        field="header",
    )
