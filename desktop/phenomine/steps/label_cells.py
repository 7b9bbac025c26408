from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import Field

from phenomine.data.dataset import Dataset
from phenomine.data.figures import Micrographs
from phenomine.data.labels import Label, Labelling, labels_by_field
from phenomine.data.result import Fit, Result, Table
from phenomine.data.wording import counted, listed
from phenomine.formats.label_table import label_table, read_labels
from phenomine.steps.parameters import Shown
from phenomine.steps.step import Context, Transform, blaming
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.progress import SILENT, Progress

CLASS_COLUMN = "class"
_NOT_CELLS = "These data are not measured cells."


class LabelCells(Transform):
    """Adds your labels to the measured cells, as the column "class".

    The Train button beside the images adds this step for you. A label goes to the nucleus under its position; one
    that is on no nucleus is kept, and listed here.
    """

    use = "label-cells"
    title = "Attach labels"
    category = "Images"
    keywords = "annotate classes training"
    learns = False
    changes_values = False

    path: Annotated[Path | None, Shown("file", unset="the labels made in this session")] = Field(
        None, title="Label file", description="A table with the columns image, x, y and class."
    )

    @classmethod
    def unsuited(cls, data: Dataset) -> str | None:
        return None if data.cells else _NOT_CELLS

    def caption(self) -> str:
        return "Labels"

    def columns_of_interest(self) -> list[str]:
        return [CLASS_COLUMN]

    def reads_labels(self) -> bool:
        return self.path is None

    def fit(self, data: Dataset, context: Context) -> Fit:
        if data.cells is None:
            raise InputError(_NOT_CELLS)
        with blaming("path"):
            labelling = read_labels(self.path) if self.path else context.labelling
        by_field = labels_by_field(labelling.labels, data.cells.images)
        by_cell: dict[int, list[Label]] = {}
        stray = by_field.get(None, []) if self.path else []  # a session's other labels are for its other images
        for field, labels in by_field.items():
            if field is not None:
                mask = data.cells.masks[field].labels()
                for label in labels:
                    if number := label.nucleus(mask):
                        by_cell.setdefault(data.cells.first_cell[field] + number - 1, []).append(label)
                    else:
                        stray.append(label)
        names = {each.id: each.name for each in labelling.classes}
        classes = {}
        for cell, labels in by_cell.items():
            if len({label.class_id for label in labels}) == 1:
                classes[data.cells.cells.keys[cell]] = names[labels[0].class_id]
            else:
                stray += labels
        if not classes:
            advice = (
                "Check its image names and positions." if self.path else "Make two classes, and click some of each."
            )
            raise InputError(f"No cell has a label. {advice}", field="path" if self.path else None)
        return {
            "cells": pd.Index(list(classes), dtype="str"),
            "classes": pd.Index(list(classes.values()), dtype="str"),
            "colors": {each.name: each.color for each in labelling.classes},
            "unplaced": label_table(Labelling(labelling.classes, tuple(stray))),
        }

    def apply(self, fit: Fit, data: Dataset, progress: Progress = SILENT) -> Dataset:
        classes = pd.Series(fit["classes"], index=fit["cells"]).reindex(data.observations.keys)
        cells = data.observations.annotated({CLASS_COLUMN: classes}, {CLASS_COLUMN: fit["colors"]})
        return replace(data, observations=cells)

    def describe(self, fit: Fit, before: Dataset, after: Dataset) -> Result:
        cells, unplaced = after.observations, fit["unplaced"]
        classes = cells.annotations[CLASS_COLUMN]
        labelled = cells.take(classes.dropna().index.to_numpy())
        tables, notes = {"labels": Table.of(labelled, annotations=True)}, []
        if len(unplaced):
            tables["unplaced"] = Table(unplaced)
            notes.append(f"Not used: {counted(len(unplaced), 'label')} on no nucleus, or in conflict on one.")
        counts = listed((f"{count:,} {name}" for name, count in classes.value_counts().items()), 10)
        figures = {"cells": Micrographs("Cells", after.cells.images, after.cells, cells)} if after.cells else {}
        headline = f"{len(labelled):,} of {cells} are labelled: {counts}."
        return Result(headline, counted(len(labelled), "label"), tuple(notes), tables, figures)
