from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import Field

from phenomine.data.axis import Axis
from phenomine.data.dataset import Dataset
from phenomine.data.figures import Curve, Scatter
from phenomine.data.result import Fit, Result, Table
from phenomine.data.wording import counted, plural
from phenomine.steps.overview import preparation_notes, standardises, too_few
from phenomine.steps.parameters import Scaling
from phenomine.steps.step import Context, Transform
from phenomine_algorithms.normalize.standardize import Standardizer
from phenomine_algorithms.reduce.pca import pca


class Pca(Transform):
    """Draws the samples as points, so that similar ones lie close together.

    Principal component analysis finds the few directions along which the samples differ most. Look for groups,
    outliers and batches. The loadings show which genes make up each direction.
    """

    use = "pca"
    title = "PCA"
    category = "Explore"
    is_analysis = True
    keywords = "principal components dimension reduction scatter"

    components: int = Field(10, ge=1, le=1000, title="Components", description="How many directions to find.")
    scale: Scaling = None

    @classmethod
    def unsuited(cls, data: Dataset) -> str | None:
        return too_few(data)

    def fit(self, data: Dataset, context: Context) -> Fit:
        standardizer = Standardizer.fit(data.values, scale=standardises(self.scale, data))
        found = pca(standardizer.apply(data.values), self.components, context.progress)
        return {
            "features": data.features.keys,
            "centre": standardizer.centre,
            "spread": standardizer.spread,
            "loadings": found.loadings,
            "variance": found.variance,
            "total_variance": found.total_variance,
        }

    def apply(self, fit: Fit, data: Dataset) -> Dataset:
        values = Standardizer(fit["centre"], fit["spread"]).apply(data.keep_features(fit["features"]).values)
        components = Axis.of("component", [f"PC{number + 1}" for number in range(len(fit["variance"]))])
        return replace(data, values=values @ fit["loadings"], features=components, scale="scores")

    def describe(self, fit: Fit, before: Dataset, after: Dataset) -> Result:
        names, samples = after.features.ids.tolist(), after.observations
        fraction = fit["variance"] / fit["total_variance"]
        variance = {"component": np.arange(1, len(names) + 1), "variance": fit["variance"], "fraction": fraction}
        tables = {
            "scores": Table.of(samples, dict(zip(names, after.values.T, strict=True))),
            "variance": Table(pd.DataFrame(variance)),
            "loadings": Table.of(before.features, dict(zip(names, fit["loadings"].T, strict=True))),
        }
        x, y = names[0], names[:2][-1]
        titles = {name: f"{name} ({share:.1%} of the variance)" for name, share in zip(names, fraction, strict=True)}
        color_by = next(iter(samples.grouping_columns()), None)
        figures = {
            "scores": Scatter(plural(samples.noun).capitalize(), "scores", x, y, samples, color_by, titles),
            "variance": Curve(
                "Variance", "variance", "component", "fraction", "Component", "Variance", bars=True, percent=True
            ),
            "loadings": Scatter(
                "Loadings", "loadings", x, y, before.features, None, {n: f"Weight in {n}" for n in names}
            ),
        }
        notes = preparation_notes(self.scale, before)
        if len(names) < self.components:
            notes.append(f"The data have only {counted(len(names), 'component')}.")
        leading = "The first two components hold" if len(names) > 1 else "The first component holds"
        headline = f"{leading} {fraction[:2].sum():.0%} of the variance among {samples}."
        return Result(headline, counted(len(names), "PC"), tuple(notes), tables, figures)
