"""The quick model on one table of measured cells: what it predicts, which cells it offers, and how good it is.

Cells are positions in the segmentation. Nothing here changes after it is made, so all of it runs on workers.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from phenomine.data.dataset import Dataset
from phenomine.data.images import Segmentation
from phenomine.data.labels import ACCEPTED, RANDOM
from phenomine.data.placement import Placement
from phenomine_algorithms.arrays import Array, Floats, Ints, blocks
from phenomine_algorithms.progress import SILENT, Progress
from phenomine_algorithms.suggest import ranking
from phenomine_algorithms.suggest.assessment import Assessment, assess, error_interval, suspects
from phenomine_algorithms.suggest.model import QuickModel
from phenomine_algorithms.suggest.space import FeatureSpace

BATCH = 18  # cells offered before the model is asked again
AUDIT = 100
_SAMPLE = 5000  # cells that set the scale of the features
_MOST_SIMILAR = 500
_SHORTLIST, _LANDMARKS = 2000, 128


@dataclass(frozen=True, eq=False)
class Guesses:
    """For each cell, the id of its predicted class (-1 if it was not measured), and by how much that class leads."""

    called: Ints
    leads: Floats


@dataclass(frozen=True, eq=False)
class Audit:
    wrong: int
    count: int
    interval: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Accuracy:
    cells: Ints  # those that were tested
    classes: Ints
    assessment: Assessment
    audit: Audit | None


@dataclass(frozen=True, eq=False)
class _Examples:
    rows: Ints
    classes: Ints
    origins: Array


class Learner:
    def __init__(self, data: Dataset, found: Segmentation, progress: Progress = SILENT) -> None:
        self.data, keys = data, data.observations.keys
        self._cells: Ints = np.arange(len(keys)) if keys.equals(found.cells.keys) else found.cells.locate(keys)
        self._rows = np.full(len(found.cells), -1)
        self._rows[self._cells] = np.arange(len(keys))
        self.space = FeatureSpace.fit(data.values[np.random.default_rng(0).permutation(len(keys))[:_SAMPLE]])
        self._blocks = blocks(*data.values.shape, budget=1_000_000)
        self._points = np.empty(data.values.shape, dtype=np.float32)
        for rows in progress.each(self._blocks):
            self._points[rows] = self.space.apply(data.values[rows])

    def train(self, placement: Placement, progress: Progress = SILENT) -> Guesses | None:
        """None until two classes have labels."""
        examples = self._examples(placement)
        if len(np.unique(examples.classes)) < 2:
            return None
        model = QuickModel.fit(self._points[examples.rows], examples.classes)
        guesses = Guesses(np.full(len(self._rows), -1), np.full(len(self._rows), np.inf, dtype=np.float32))
        for rows in progress.each(self._blocks):
            guesses.called[self._cells[rows]], guesses.leads[self._cells[rows]] = model.predict(self._points[rows])
        return guesses

    def uncertain(self, placement: Placement, guesses: Guesses) -> Ints:
        classes = self._examples(placement).classes
        cells = np.setdiff1d(self._cells, _labelled(placement), assume_unique=True)
        if not len(cells):
            return cells
        leads = guesses.leads[cells]
        return cells[ranking.doubts_by_class(guesses.called[cells], leads, float(leads.mean()), classes, BATCH)]

    def predicted(self, placement: Placement, guesses: Guesses, class_id: int) -> Ints:
        """The unlabelled cells that are called a class, the surest first."""
        cells = np.setdiff1d(np.flatnonzero(guesses.called == class_id), _labelled(placement), assume_unique=True)
        return cells[np.argsort(-guesses.leads[cells], kind="stable")]

    def similar(self, cell: int, progress: Progress = SILENT) -> Ints:
        if self._rows[cell] < 0:
            return np.array([cell])
        example = self._points[[self._rows[cell]]]
        rows = self._lowest(lambda points: ranking.nearest_distance(points, example), [cell], _MOST_SIMILAR, progress)
        return np.append(cell, self._cells[rows])

    def unusual(self, placement: Placement, progress: Progress = SILENT) -> Ints:
        """Cells unlike every labelled one, and unlike one another."""
        rows = self._examples(placement).rows
        known = self._points[rows] if len(rows) else np.zeros_like(self._points[:1])
        some = known[:: 1 + len(known) // _LANDMARKS]  # enough for a shortlist, which is then compared with all
        rows = self._lowest(lambda p: -ranking.nearest_distance(p, some), _labelled(placement), _SHORTLIST, progress)
        points = self._points[rows]
        return self._cells[rows[ranking.far_apart(points, ranking.nearest_distance(points, known), BATCH)]]

    def mislabelled(self, placement: Placement, progress: Progress = SILENT) -> tuple[Ints, Ints]:
        """The cells whose labels the others contradict, and the classes that they point to."""
        examples = self._examples(placement)
        if len(examples.rows) < 2:
            return examples.rows[:0], examples.classes[:0]
        doubted, instead = suspects(self._points[examples.rows], examples.classes, progress)
        return self._cells[examples.rows[doubted]], instead

    def accuracy(self, placement: Placement, group: str | None, progress: Progress = SILENT) -> Accuracy | None:
        """With folds that split neither a replicate unit nor a group. None while the labels are all in one."""
        examples = self._examples(placement)
        if len(np.unique(examples.classes)) < 2:
            return None
        tested = examples.origins != ACCEPTED
        units = self.data.take_observations(examples.rows).replicate_units(group)
        if (found := assess(self._points[examples.rows], examples.classes, units, tested, progress)) is None:
            return None
        classes, audited = examples.classes[tested], examples.origins[tested] == RANDOM
        wrong, count = int((found.called != classes)[audited].sum()), int(audited.sum())
        audit = Audit(wrong, count, error_interval(wrong, count)) if count else None
        return Accuracy(self._cells[examples.rows[tested]], classes, found, audit)

    def _examples(self, placement: Placement) -> _Examples:
        cells = sorted(cell for cell in placement.labelled if self._rows[cell] >= 0)
        labels = [placement.labelled[cell] for cell in cells]
        classes = np.array([label.class_id for label in labels], dtype=int)
        return _Examples(self._rows[cells], classes, np.array([label.origin for label in labels], dtype=str))

    def _lowest(self, cost: Callable[[Floats], Floats], without: list[int], count: int, progress: Progress) -> Ints:
        """The cheapest rows, leaving out some cells."""
        left_out, rows = np.isin(self._cells, without), np.arange(len(self._cells))
        costs = ((rows[b], np.where(left_out[b], np.inf, cost(self._points[b]))) for b in progress.each(self._blocks))
        return ranking.lowest(costs, count)


def audit_sample(cell_count: int, placement: Placement) -> Ints:
    """The next cells of one fixed random order of them all, so that fetching again cannot skip the hard ones.

    Cells that were labelled in other ways take part, or else the sample would lack the uncertain ones.
    """
    audited = [cell for cell, label in placement.labelled.items() if label.origin == RANDOM]
    drawn = np.random.default_rng(0).permutation(cell_count)[: len(audited) + AUDIT]
    return drawn[~np.isin(drawn, audited)][:AUDIT]


def _labelled(placement: Placement) -> list[int]:
    return list(placement.labelled)
