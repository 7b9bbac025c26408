import numpy as np

from phenomine.data.axis import Axis
from phenomine.data.dataset import Dataset
from phenomine.data.figures import Micrographs, Scatter
from phenomine.data.images import Segmentation
from phenomine.data.result import Result, Table
from phenomine.formats.image_file import read_field
from phenomine.steps.overview import dataset_result
from phenomine.steps.step import Context, Step


class Measure(Step):
    """Measures the size and shape of every nucleus, and its brightness in every channel.

    The result is a dataset of cells, which can be plotted, clustered and classified like one of patients. Lengths
    are in pixels, and brightness is in the camera's units.
    """

    use = "measure"
    title = "Measure cells"
    in_methods = "Each cell was measured"
    category = "Images"
    takes = Segmentation
    keywords = "features area brightness intensity shape"

    def caption(self) -> str:
        return "Measurements"

    def run(self, data: Segmentation, context: Context) -> Result:
        from phenomine_algorithms.imaging.measure import measure_nuclei

        fields = [field for field, mask in enumerate(data.masks) if mask.count]
        found = [
            measure_nuclei(data.masks[field].labels(), read_field(data.images, field))
            for field in context.progress.each(fields, "image")
        ]
        columns = {name: np.concatenate([field[name] for field in found]) for name in found[0]}
        replicate = ("plate", "well") if "well" in data.cells.columns else ("image",)
        features = Axis.of("measurement", list(columns))
        cells = Dataset(np.column_stack(list(columns.values())), data.cells, features, "mixed", replicate, data)
        titles = {"area": "Area (pixels)", f"{data.channel}_mean": f"Mean brightness in {data.channel}"}
        return dataset_result(
            cells,
            f"Took {features} of each of {data.cells}.",
            tables={"cells": Table.of(data.cells, dict(zip(columns, cells.values.T, strict=True)), annotations=True)},
            figures={
                "cells": Micrographs("Cells", data.images, data),
                "scatter": Scatter("Scatter", "cells", "area", f"{data.channel}_mean", data.cells, None, titles),
            },
        )
