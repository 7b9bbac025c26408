import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from phenomine.data.axis import Axis
from phenomine.data.dataset import Dataset, detect_scale
from phenomine.data.result import Result
from phenomine.data.wording import counted, listed
from phenomine.formats.matrix_text import Header, TextMatrix, read_text_matrix
from phenomine.formats.numbers import Decimal
from phenomine.formats.sheet import annotations_at, join_by_id, merge_letter_case, read_sheet
from phenomine.formats.two_colour import SUFFIXES as SCAN_SUFFIXES
from phenomine.steps.overview import dataset_result
from phenomine.steps.parameters import Shown
from phenomine.steps.read_arrays import ReadArrays
from phenomine.steps.step import Context, Step, blaming
from phenomine_algorithms.errors import InputError

_SCALES = {"counts": "counts", "linear": "on a linear scale", "log": "on a log scale"}


class ReadMatrix(Step):
    """Reads a table of expression values, and a sample sheet that says which sample is which.

    The matrix is CSV or tab-separated text, perhaps compressed, with gene ids in its first column and a column for
    each sample. The sample sheet has a row for each sample, in any order.
    """

    use = "read-matrix"
    title = "Open a matrix"
    in_methods = "A matrix of values was read"
    category = "Open"
    takes = None
    keywords = "csv tsv import load file expression"

    path: Annotated[Path, Shown("file")] = Field(title="Matrix", description="The file of values.")
    samples: Annotated[Path | None, Shown("file", unset="optional")] = Field(
        None, title="Sample sheet", description="A table with sample ids and columns such as subtype or treatment."
    )
    replicate: Annotated[str | None, Shown("column", advanced=True, unset="every sample is independent")] = Field(
        None,
        title="Same patient",
        description="The sheet's column that is equal for samples of one patient or animal. Cross-validation never "
        "separates them.",
    )
    samples_in: Annotated[Literal["auto", "columns", "rows"], Shown(advanced=True)] = Field(
        "auto", title="Samples are in", description="Which way round the matrix is. The sample sheet usually tells."
    )
    values: Annotated[Literal["auto", "counts", "linear", "log"], Shown(advanced=True)] = Field(
        "auto",
        title="Values are",
        description="By default, whole numbers from 0 are counts, others above 50 are linear, and the rest are logs.",
    )
    decimal: Annotated[Decimal, Shown(advanced=True)] = Field(
        "auto", title="Decimal mark", description="Needed only if every number could be read both ways, as 1,234 can."
    )
    header: Annotated[Header, Shown(advanced=True)] = Field(
        "auto", title="Header", description="Whether the first row of the matrix holds names."
    )
    letter_case: Annotated[Literal["ask", "merge", "keep"], Shown(advanced=True)] = Field(
        "ask",
        title="Letter case",
        description='Whether "neg" and "NEG" in the sheet are one group (merge) or two (keep). Otherwise a step that '
        "uses such a column stops and asks.",
    )

    def caption(self) -> str:
        return re.sub(r"(\.\w{1,4})?(\.(gz|bz2|zst))?$", "", self.path.name, count=1) or self.title

    def run(self, data: None, context: Context) -> Result:
        if self.path.suffix.lower() in SCAN_SUFFIXES:
            return ReadArrays(path=self.path, targets=self.samples).run(None, context)
        with blaming("samples"):
            sheet = read_sheet(self.samples) if self.samples else None
        with blaming("path"):
            matrix = read_text_matrix(self.path, self.decimal, self.header, context.progress)
        notes = list(matrix.notes)
        row_ids = list(map(str, range(1, matrix.values.shape[1] + 1))) if matrix.row_ids is None else matrix.row_ids
        if self._has_samples_in_rows(matrix, sheet):
            values = np.ascontiguousarray(matrix.values.T)
            samples, genes = Axis.of("sample", row_ids, matrix.row_annotations), Axis.of("gene", matrix.column_ids)
            notes.append("Each row of the file was read as a sample.")
        else:
            values = matrix.values
            samples, genes = Axis.of("sample", matrix.column_ids), Axis.of("gene", row_ids, matrix.row_annotations)
        if sheet is not None:
            with blaming("samples"):
                samples = self._annotate(samples, sheet, notes)
        elif not samples.columns:
            notes.append(
                "There is no sample sheet. Edit this step to add one, and samples can be grouped and coloured."
            )
        if self.letter_case == "merge":
            samples = samples.annotated(
                {name: merge_letter_case(samples.annotations[name]) for name in samples.columns}
            )
        samples = replace(samples, case_matters=self.letter_case == "keep")
        replicate = (samples.column(self.replicate, "replicate"),) if self.replicate else ()
        dataset = Dataset(
            values, samples, genes, detect_scale(values) if self.values == "auto" else self.values, replicate
        )
        if missing := dataset.missing_count():
            notes.append(f"{missing:,} of the {values.size:,} values are missing.")
        if samples.ids.has_duplicates:
            repeated = listed(samples.ids[samples.ids.duplicated()].unique())
            notes.append(f"Samples with the same id count as replicates of one: {repeated}.")
        return dataset_result(dataset, f"{dataset}. The values appear to be {_SCALES[dataset.scale]}.", notes)

    def _has_samples_in_rows(self, matrix: TextMatrix, sheet: pd.DataFrame | None) -> bool:
        if self.samples_in != "auto":
            return self.samples_in == "rows"
        if matrix.row_ids is None:
            return bool(matrix.values.shape[1] < matrix.values.shape[0])
        if sheet is not None:
            named = set(sheet.to_numpy().ravel())
            in_rows, in_columns = matrix.row_ids.isin(named).mean(), matrix.column_ids.isin(named).mean()
            if max(in_rows, in_columns) > 0.5 and in_rows != in_columns:
                return bool(in_rows > in_columns)
        # "sample" may also head the row of sample names, so the shape has to agree.
        names_samples = re.fullmatch(r"(sample|patient|subject)s?(.?(id|name))?", matrix.corner, re.I)
        return bool(names_samples) and len(matrix.row_ids) <= len(matrix.column_ids)

    def _annotate(self, samples: Axis, sheet: pd.DataFrame, notes: list[str]) -> Axis:
        name = self.samples.name if self.samples else ""
        join = join_by_id(samples.ids, sheet, name)
        if not join.matched:
            raise InputError(
                f"No column of {name} holds the matrix's sample ids. The matrix has {listed(samples.ids, 4)}; "
                f"the sheet begins with {listed(sheet.iloc[:, 0], 4)}."
            )
        if absent := samples.ids[join.rows < 0].tolist():
            notes.append(f"The sample sheet lacks {counted(len(absent), 'sample')}: {listed(absent)}.")
        if join.respelled:
            notes.append(
                f"{counted(join.respelled, 'sample id')} matched the sheet apart from letter case, punctuation or "
                "leading zeros."
            )
        return samples.annotated(annotations_at(sheet.drop(columns=join.column), join.rows))
