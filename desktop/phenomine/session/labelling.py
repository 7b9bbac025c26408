"""Edits to classes and labels, and the steps that learn from them."""

from collections.abc import Iterable
from dataclasses import replace

from phenomine.data.images import Segmentation
from phenomine.data.labels import CellClass, Label
from phenomine.data.palette import GROUP_COLORS
from phenomine.session.graph import Node
from phenomine.session.session import Session
from phenomine.steps.classify import Classify
from phenomine.steps.label_cells import CLASS_COLUMN, LabelCells
from phenomine.steps.measure import Measure
from phenomine.steps.step import Step
from phenomine_algorithms.errors import InputError


def add_class(session: Session, name: str) -> CellClass:
    used = [each.color for each in session.classes]
    # Blue comes last among equals: it is hard to see on a dark image.
    color = min(GROUP_COLORS[1:] + GROUP_COLORS[:1], key=used.count)
    added = CellClass(max((each.id for each in session.classes), default=0) + 1, name.strip(), color)
    _put_class(session, added, "Add class")
    return added


def rename_class(session: Session, changed: CellClass, name: str) -> None:
    _put_class(session, replace(changed, name=name.strip()), "Rename class")


def recolor_class(session: Session, changed: CellClass, color: str) -> None:
    _put_class(session, replace(changed, color=color), "Recolour class")


def delete_class(session: Session, deleted: CellClass) -> None:
    labels = [("label", key) for key, label in session.labels.items() if label.class_id == deleted.id]
    session.edit(f"Delete class {deleted.name}", dict.fromkeys([("class", str(deleted.id)), *labels]))


def relabel(session: Session, old: Iterable[Label], new: Label | None) -> None:
    """Replace the labels of one cell."""
    changes = {("label", label.key): None for label in old} | ({("label", new.key): new} if new else {})
    session.edit("Label cell" if new else "Remove label", changes)


def training_requests(session: Session, viewed: str) -> list[Node]:
    """What to run so that the cells of a viewed step are classified by the labels. The last is the classifier."""
    graph = session.graph
    lineage = graph.lineage(viewed)
    if isinstance(lineage[-1].step, Classify) and any(node.step.reads_labels() for node in lineage):
        return [lineage[-1]]
    requests: list[Node] = []

    def below(parent: Node, step: Step) -> Node:
        """The parent's child that does this already, whatever its other settings, or else a new one."""
        for child in graph.children(parent.id):
            same_target = getattr(child.step, "target", None) == getattr(step, "target", None)
            if type(child.step) is type(step) and same_target and child.step.reads_labels() == step.reads_labels():
                return child
        requests.append(session.request(step, parent.id, requests))
        return requests[-1]

    node = next(node for node in reversed(lineage) if not node.step.is_analysis)
    if node.step.gives is Segmentation:
        node = below(node, Measure())
    if not node.step.reads_labels():
        node = below(node, LabelCells())
    classifier = below(node, Classify(target=CLASS_COLUMN))
    return requests or [classifier]


def _put_class(session: Session, changed: CellClass, title: str) -> None:
    if not changed.name:
        raise InputError("A class needs a name.")
    if any(other.name.casefold() == changed.name.casefold() for other in session.classes if other.id != changed.id):
        raise InputError(f'There is already a class "{changed.name}".')
    session.edit(title, {("class", str(changed.id)): changed})
