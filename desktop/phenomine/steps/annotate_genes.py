from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import Field

from phenomine.data.dataset import Dataset
from phenomine.data.result import Fit, Result
from phenomine.data.wording import listed
from phenomine.formats.sheet import annotations_at, join_by_id, read_sheet
from phenomine.steps.overview import dataset_result
from phenomine.steps.parameters import Shown
from phenomine.steps.step import Context, Transform, blaming
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.progress import SILENT, Progress


class AnnotateGenes(Transform):
    """Adds what a table says about each gene or probe, such as its symbol.

    The table may be a GEO platform table, a .chip file, or any sheet with a column of the matrix's ids. Gene sets and
    Collapse probes can then use its symbols.
    """

    use = "annotate-genes"
    title = "Annotate genes"
    in_methods = "Gene annotations were joined by id"
    category = "Prepare"
    copies = 0
    keywords = "attach platform gpl chip symbols probes annotation"
    learns = False
    changes_values = False

    path: Annotated[Path, Shown("file")] = Field(title="Gene table", description="The file of annotations.")

    def caption(self) -> str:
        return "Annotated"

    def fit(self, data: Dataset, context: Context) -> Fit:
        with blaming("path"):
            sheet = read_sheet(self.path)
            join = join_by_id(data.features.ids, sheet, self.path.name)
            if not join.matched:
                raise InputError(f"No column of {self.path.name} holds ids such as {listed(data.features.ids[:3])}.")
        columns = pd.DataFrame(annotations_at(sheet.drop(columns=join.column), join.rows))
        return {"features": data.features.keys, "columns": columns, "matched": join.matched}

    def apply(self, fit: Fit, data: Dataset, progress: Progress = SILENT) -> Dataset:
        columns = fit["columns"].reindex(fit["features"].get_indexer(data.features.keys))
        return replace(data, features=data.features.annotated(dict(columns.items())))

    def describe(self, fit: Fit, before: Dataset, after: Dataset) -> Result:
        headline = f"Found {fit['matched']:,} of {after.features} in {self.path.name}."
        result = dataset_result(after, headline, [f"Added {listed(fit['columns'].columns, 10)}."])
        return replace(result, tables=dict(reversed(list(result.tables.items()))))
