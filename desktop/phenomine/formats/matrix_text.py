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
from phenomine.formats.delimited import Cells, read_cells, trimmed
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

    has_ids = not _is_measured(names[0], examples[0])
    text = [i for i in range(has_ids, len(names)) if _is_text(examples[i]) or _DESCRIPTIVE.fullmatch(names[i])]
    numeric = sorted(set(range(has_ids, len(names))) - set(text))
    if not numeric:
        raise InputError(f"{cells.name} has no columns of numbers. If it is a sample sheet, open it with its matrix.")
    # Descriptions stand before or after the values; text between them is a spoilt column of values.
    text = [i for i in text if not (numeric[0] < i < numeric[-1]) or _DESCRIPTIVE.fullmatch(names[i])]
    numeric = sorted(set(range(has_ids, len(names))) - set(text))
    if text:
        notes.append(f"Kept as descriptions, not as values: {listed(names[i] for i in text)}.")

    rows = np.arange(len(columns[0]))
    if has_ids and (summary := pc.match_substring_regex(trimmed(columns[0]), _SUMMARY_ROW).to_numpy()).any():
        notes.append(f"Left out as summary rows: {listed(columns[0].filter(summary).to_pylist())}.")
        rows = rows[~summary]
        columns = [column.take(rows) for column in columns]

    def place(column: int, row: int) -> str:
        item = f' ("{columns[0][row]}")' if has_ids else ""
        return f'{cells.place(rows[row] - headless)}{item}, column "{names[numeric[column]]}"'

    if not len(rows):
        raise InputError(f"{cells.name} has no rows of data below its header.")
    values = parse_numbers([columns[i] for i in numeric], decimal, cells.delimiter, place, progress.part(0.7, 1))
    if np.isnan(np.fmax.reduce(values, axis=None)):
        raise InputError(f"{cells.name} has no values: every cell is empty.")
    headings = make_unique(pd.Index([names[i] or f"column {i + 1}" for i in text], dtype="str"))
    return TextMatrix(
        values,
        pd.Index([names[i] or f"column {i + 1}" for i in numeric], dtype="str"),
        pd.Index(pd.array(trimmed(columns[0]), dtype="str")) if has_ids else None,
        names[0] if has_ids else "",
        {heading: as_annotation(columns[i]) for heading, i in zip(headings, text, strict=True)},
        tuple(notes),
    )


def _is_text(cells: list[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    words = sum(not looks_numeric(cell) for cell in filled)
    return words > 0.75 * len(filled)


def _is_measured(heading: str, cells: list[str]) -> bool:
    """Whether the first column holds values like the others, instead of ids."""
    fractions = any(re.search(r"[.,]\d", cell) for cell in cells)
    return fractions and not _ID_HEADING.search(heading) and all(looks_numeric(c) or is_missing(c) for c in cells)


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

    def shape(name: str) -> str:
        return re.sub(r"\d+", "0", name)

    if all(map(looks_numeric, filled)) and (has_fractions(filled) or shape(corner) in map(shape, examples[0])):
        return False
    if has_fractions([cell for below in examples[1:] for cell in below]) and not has_fractions(filled):
        return True
    raise InputError(
        f'{cells.place(-1)}, may be a header or a row of values. Set header (under Advanced) to "present" or "absent".',
        field="header",
    )
