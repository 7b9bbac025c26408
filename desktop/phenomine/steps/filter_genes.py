from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from phenomine.data.dataset import Dataset
from phenomine.data.figures import Scatter
from phenomine.data.palette import GROUP_COLORS, MISSING_COLOR
from phenomine.data.result import Fit, Result, Table
from phenomine.data.wording import plural
from phenomine.steps.overview import dataset_result, likeliest_grouping, too_few
from phenomine.steps.parameters import Shown
from phenomine.steps.step import Context, Step, Transform
from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.normalize.standardize import moments
from phenomine_algorithms.significance.anova import f_statistics


class FilterGenes(Transform):
    """Keeps the genes that vary most, or that differ most between groups.

    Most genes hardly change and only add noise. Genes picked for differing between groups will separate those groups
    in any plot, even in pure noise; cross-validation picks them afresh in each fold, so its error stays honest.
    """

    use = "filter-genes"
    title = "Filter genes"
    category = "Prepare"
    keywords = "top variance differential feature selection"

    by: Literal["variance", "differential"] = Field(
        "variance", title="Rank by", description="Variance across {sample}s, or the F statistic between groups."
    )
    top: int = Field(1000, ge=1, title="Keep the top", description="How many {gene}s to keep.")
    group: Annotated[str | None, Shown("column", when=("by", "differential"), unset="choose a column")] = Field(
        None, title="Groups", description="The column whose groups the {gene}s should tell apart."
    )

    @classmethod
    def suggest(cls, data: Dataset, above: Sequence[Step]) -> dict[str, Any]:
        return {"group": likeliest_grouping(data, above)}

    @classmethod
    def unsuited(cls, data: Dataset) -> str | None:
        return too_few(data)

    def caption(self) -> str:
        return f"Top {self.top:,} by {self.by if self.by == 'variance' else self.group}"

    def columns_of_interest(self) -> list[str]:
        return [self.group] if self.group else []

    def run(self, data: Dataset, context: Context) -> Result:
        if self.by == "differential":
            codes, groups = self._groups(data)
            if len(groups) < 2:
                raise InputError(f'Column "{self.group}" has only one group, so nothing can differ.', field="group")
            if (codes >= 0).sum() == len(groups):
                raise InputError(f'Every group of "{self.group}" has one {data.observations.noun}.', field="group")
        return super().run(data, context)

    def fit(self, data: Dataset, context: Context) -> Fit:
        scores = self._scores(data)
        return {"scores": scores, "kept": data.features.keys[np.sort(np.argsort(-scores, kind="stable")[: self.top])]}

    def apply(self, fit: Fit, data: Dataset) -> Dataset:
        return data.keep_features(fit["kept"])

    def describe(self, fit: Fit, before: Dataset, after: Dataset) -> Result:
        kept = np.where(before.features.keys.isin(fit["kept"]), "kept", "left out")
        genes = before.features.annotated(
            {"filter": kept}, {"filter": {"kept": GROUP_COLORS[0], "left out": MISSING_COLOR}}
        )
        order = np.argsort(-fit["scores"], kind="stable")
        genes = genes.take(order)
        score = "variance" if self.by == "variance" else "F"
        ranking = Table.of(
            genes, {"mean": moments(before.values)[0][order], score: fit["scores"][order]}, annotations=True
        )
        titles = {"mean": "Mean value", "variance": "Variance", "F": f"F statistic between groups of {self.group}"}
        figure = Scatter("Ranking", "ranking", "mean", score, genes, "filter", titles)
        reason = "vary most" if self.by == "variance" else f"differ most by {self.group}"
        headline = f"Kept the {len(after.features):,} of {before.features} that {reason}."
        notes = []
        if self.by == "differential":
            notes.append(
                f"These {plural(genes.noun)} separate the groups by design. Cross-validate to see if it holds."
            )
        return dataset_result(after, headline, notes, {"ranking": ranking}, {"ranking": figure})

    def _groups(self, data: Dataset) -> tuple[Any, list[str]]:
        if self.group is None:
            raise InputError('"group" is needed: the column whose groups should differ.', field="group")
        return data.observations.groups(self.group, "group")

    def _scores(self, data: Dataset) -> Floats:
        if self.by == "variance":
            return moments(data.values)[1]
        codes = self._groups(data)[0]
        known = codes >= 0
        return f_statistics(data.values if known.all() else data.values[known], codes[known])
