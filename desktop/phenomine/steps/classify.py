from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from phenomine.data.axis import Axis
from phenomine.data.dataset import Dataset
from phenomine.data.figures import Curve, Figure, Micrographs
from phenomine.data.palette import MOST_GROUPS
from phenomine.data.result import Result, Table
from phenomine.data.wording import counted, listed, plural
from phenomine.steps.overview import likeliest_grouping, preparation_notes, standardises, too_few
from phenomine.steps.parameters import Counts, Scaling, Seed, Shown
from phenomine.steps.replay import Replay
from phenomine.steps.step import Context, Step
from phenomine_algorithms.arrays import Floats, Ints
from phenomine_algorithms.classify.knn import knn_predict
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.normalize.standardize import Standardizer
from phenomine_algorithms.progress import Progress
from phenomine_algorithms.reduce.embedding import same_distances
from phenomine_algorithms.validate.cross_validation import CrossValidation, cross_validate
from phenomine_algorithms.validate.folds import assign_folds

_USUAL_KS = tuple(range(1, 21))


@dataclass(frozen=True)
class _Target:
    rows: Ints  # the observations that have a class
    classes: Ints  # theirs, as positions in `names`
    names: list[str]
    labelled: Axis

    def named(self, classes: Ints) -> pd.Index:
        return pd.Index(self.names, dtype="str")[classes]


class Classify(Step):
    """Learns to predict a column such as the subtype, and measures how often it is wrong on samples it has not seen.

    Cross-validation hides one fold of the samples at a time, and repeats every step above that learned from samples
    without them. k-nearest neighbours lets the k most similar samples vote. The curve shows the error for each k;
    the headline is usually above its lowest point, because choosing k is tested as well.
    """

    use = "classify"
    title = "Classify"
    category = "Predict"
    is_analysis = True
    changes_values = False
    keywords = "knn k-nearest neighbours neighbors cross-validate cross-validation train predict model error"

    target: Annotated[str, Shown("column")] = Field(
        title="Predict", description="The column of classes. A {sample} without one is predicted, not learned from."
    )
    model: Literal["knn"] = Field("knn", title="Model", description="knn is k-nearest neighbours.")
    k: Counts = Field(_USUAL_KS, title="Neighbours (k)", description="One value, or several to choose from.")
    folds: Annotated[Annotated[int, Field(ge=2)] | str, Shown("count-or-column")] = Field(
        10, title="Folds", description="How many parts to hide in turn, or a column that assigns them."
    )
    group: Annotated[str | None, Shown("column", advanced=True, unset="replicates only")] = Field(
        None,
        title="Keep together",
        description="A column whose groups are never split across folds. Replicates, such as the cells of one image, "
        "never are.",
    )
    scale: Scaling = None
    nested: Annotated[bool, Shown(advanced=True)] = Field(
        True,
        title="Test the tuning too",
        description="Choose k within each training fold. Without this, the error of the best k is reported, which is "
        "too low.",
    )
    seed: Seed = 0

    @classmethod
    def suggest(cls, data: Dataset, above: Sequence[Step]) -> dict[str, Any]:
        return {"target": likeliest_grouping(data, above)}

    @classmethod
    def unsuited(cls, data: Dataset) -> str | None:
        no_sheet = "There are no classes to learn. Add a sample sheet to the step that read the matrix."
        return too_few(data, 3) or (None if data.observations.columns else no_sheet)

    def caption(self) -> str:
        return f"Predict {self.target}"

    def follows_groups(self) -> bool:
        return True

    def replay_obstacle(self) -> str | None:
        return "holds predictions that were learned from all the known classes"

    def run(self, data: Dataset, context: Context) -> Result:
        target = self._target(data)
        replay = Replay(data, target.rows, self.group, context)
        folds = self._folds(target, replay.units)
        largest_k = len(folds) - np.bincount(folds).max() if folds.any() else len(folds)
        if not (ks := [k for k in self.k if k <= largest_k]):
            raise InputError(f"k can be at most {largest_k}, the size of the smallest training set.", field="k")
        notes = preparation_notes(self.scale, data)
        if len(ks) < len(self.k) and self.k != _USUAL_KS:
            notes.append(f"k above {largest_k} was left out: the training sets are too small.")
        if folds.any():
            outcome = self._cross_validate(data, target, replay, folds, ks, context.progress.part(0, 0.95))
            result, k = self._assessment(target, replay, folds, ks, outcome), ks[outcome.best]
        else:
            result, k = self._unassessed(data, target, ks[0]), ks[0]
        result = replace(result, notes=(*result.notes, *notes))
        return self._with_predictions(result, data, target, k, context.progress.part(0.95, 1))

    def _target(self, data: Dataset) -> _Target:
        axis = data.observations
        codes, names = axis.groups(self.target, "target")
        rows = np.flatnonzero(codes >= 0)
        if axis.column(self.target) in axis.inferred:
            raise InputError(
                f'"{self.target}" was found from these same values, so predicting it proves nothing.', field="target"
            )
        if len(names) < 2:
            found = f'only the class "{names[0]}"' if names else "no classes"
            raise InputError(f'Column "{self.target}" has {found}. At least two are needed.', field="target")
        if len(names) > MOST_GROUPS or len(names) == len(rows):
            raise InputError(
                f'Column "{self.target}" has {len(names):,} classes for {counted(len(rows), axis.noun)}. There can be '
                f"at most {MOST_GROUPS}, and they need several {plural(axis.noun)} each.",
                field="target",
            )
        return _Target(rows, codes[rows], names, axis.take(rows))

    def _folds(self, target: _Target, units: Ints) -> Ints:
        if isinstance(self.folds, int):
            return assign_folds(target.classes, units, self.folds, self.seed)
        axis = target.labelled
        folds, names = axis.groups(self.folds, "folds")
        if (folds < 0).any():
            raise InputError(f'Column "{self.folds}" gives no fold for {listed(axis.ids[folds < 0])}.', field="folds")
        if len(names) < 2:
            raise InputError(f'Column "{self.folds}" gives only one fold. At least two are needed.', field="folds")
        split = pd.Series(folds).groupby(units).transform("nunique").to_numpy() > 1
        if split.any():
            together = listed(axis.ids[units == units[split.argmax()]], 3)
            raise InputError(f'Column "{self.folds}" separates {together}, which belong together.', field="folds")
        return folds

    def _predict(
        self, data: Dataset, train: Floats, classes: Ints, test: Floats, ks: list[int], progress: Progress
    ) -> Ints:
        standardizer = Standardizer.fit(train, scale=standardises(self.scale, data))
        return knn_predict(standardizer.apply(train), classes, standardizer.apply(test), ks, progress)

    def _cross_validate(
        self, data: Dataset, target: _Target, replay: Replay, folds: Ints, ks: list[int], progress: Progress
    ) -> CrossValidation:
        values = data.values[target.rows]
        if not (replay.refitted or standardises(self.scale, data) or np.isnan(values.sum())):
            values = same_distances(values)

        def predict(train: Ints, test: Ints, part: Progress) -> Ints:
            seen, unseen = (
                replay.split(train, test, part.part(0, 0.8)) if replay.refitted else (values[train], values[test])
            )
            return self._predict(data, seen, target.classes[train], unseen, ks, part.part(0.8, 1))

        nested = self.nested and len(ks) > 1
        return cross_validate(
            predict, target.classes, replay.units, folds, nested=nested, seed=self.seed, progress=progress
        )

    def _assessment(
        self, target: _Target, replay: Replay, folds: Ints, ks: list[int], outcome: CrossValidation
    ) -> Result:
        count, k = len(target.rows), ks[outcome.best]
        wrong = int((outcome.predicted != target.classes).sum())
        baseline = 1 - np.bincount(target.classes).max() / count
        confusion = np.zeros((len(target.names),) * 2, dtype=int)
        np.add.at(confusion, (target.classes, outcome.predicted), 1)
        predictions = {"true": target.named(target.classes), "predicted": target.named(outcome.predicted)}
        tables = {
            "curve": Table(pd.DataFrame({"k": ks, "error": outcome.errors, "standard_error": outcome.standard_errors})),
            "predictions": Table.of(target.labelled, predictions | {"fold": folds + 1}),
            "confusion": Table(
                pd.DataFrame(
                    confusion, pd.Index(target.names, name="true"), [f"called {n}" for n in target.names]
                ).reset_index()
            ),
            "summary": Table.summary(
                cv_error=wrong / count, errors=wrong, tested=count, baseline_error=baseline, k=k, folds=folds.max() + 1
            ),
        }
        curve = Curve(
            *("Error against k", "curve", "k", "error", "Neighbours (k)", "Cross-validated error"),
            spread="standard_error",
            percent=True,
            x_marks={f"chosen: k = {k}": k},
            y_marks={"always guessing the largest class": baseline},
        )
        notes = [f"Repeated in each fold: {listed(replay.refitted)}."] if replay.refitted else []
        if len(ks) > 1 and self.nested:
            notes.append(
                f"k was chosen within each fold, so this may exceed the curve's minimum. The model uses k = {k}."
            )
        elif len(ks) > 1:
            notes.append(f"This is the error of the best k ({k}), so it is lower than new data will give.")
        if untested := [n for i, n in enumerate(target.names) if len(set(folds[target.classes == i])) == 1]:
            notes.append(f"Always wrong, since all their examples are in one fold: {listed(untested)}.")
        headline = (
            f"{wrong / count:.0%} error: {wrong:,} of {target.labelled} were wrong in {folds.max() + 1}-fold "
            f"cross-validation. Guessing gives {baseline:.0%}."
        )
        return Result(headline, f"{wrong / count:.0%} error", (*notes, *replay.caveats), tables, {"curve": curve})

    def _unassessed(self, data: Dataset, target: _Target, k: int) -> Result:
        unit = self.group or (data.replicate or ("replicate",))[-1]
        return Result(
            f"Trained on {target.labelled} of one {unit}. Label some in another {unit} to measure the error.",
            "error unknown",
            (f"{plural(target.labelled.noun).capitalize()} of one {unit} are too alike to test one another.",),
            {"summary": Table.summary(cv_error=None, tested=0, k=k)},
        )

    def _with_predictions(self, result: Result, data: Dataset, target: _Target, k: int, progress: Progress) -> Result:
        """Add what the model, trained on every known class, says of every observation."""
        called = self._predict(data, data.values[target.rows], target.classes, data.values, [k], progress)[0]
        axis = data.observations
        axis = axis.with_inferred("predicted", target.named(called), axis.colors.get(axis.column(self.target)))
        tables, figures = dict(result.tables), dict[str, Figure]()
        if len(unlabelled := np.delete(np.arange(len(axis)), target.rows)):
            tables["unlabelled"] = Table.of(axis.take(unlabelled), {"predicted": target.named(called[unlabelled])})
        if data.cells:
            counts = np.bincount(called, minlength=len(target.names))
            shares = pd.DataFrame({"class": target.names, "cells": counts, "fraction": counts / len(called)})
            tables = {"classes": Table(shares), **tables}
            figures["cells"] = Micrographs("Cells", data.cells.images, data.cells, axis, axis.inferred[0])
        figures |= result.figures
        return replace(result, tables=tables, figures=figures, data=replace(data, observations=axis))
