"""The tabs that a result gains when it shows segmented images."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QWidget

from phenomine.data.dataset import Dataset
from phenomine.data.figures import Micrographs
from phenomine.data.images import Segmentation
from phenomine.data.result import Result
from phenomine.ui.labelling.accuracy import AccuracyCanvas
from phenomine.ui.labelling.fetching import FetchingGallery
from phenomine.ui.workbench import Workbench

_VIEWS = {"gallery": FetchingGallery, "accuracy": AccuracyCanvas}


def nuclei_of(result: Result) -> Segmentation | None:
    found = result.data.cells if isinstance(result.data, Dataset) else result.data
    return found if isinstance(found, Segmentation) else None


def image_tab(result: Result) -> str | None:
    figures = result.figures.items() if nuclei_of(result) else ()
    return next((name for name, figure in figures if isinstance(figure, Micrographs) and figure.segmentation), None)


def titles(result: Result) -> dict[str, str]:
    """Of all the result's tabs, by name."""
    found = {}
    for name, figure in result.figures.items():
        found[name] = figure.title
        if name == image_tab(result):
            found |= {name: "Image", **{view: view.capitalize() for view in _VIEWS}}
    return found


def first_tab(result: Result) -> str | None:
    """The gallery, if no image has more than one cell."""
    found = nuclei_of(result)
    return "gallery" if found and len(found.masks) > 1 and all(mask.count <= 1 for mask in found.masks) else None


def make_view(name: str, result: Result, workbench: Workbench, node: str, state: Mapping[str, Any]) -> QWidget | None:
    """None for a tab that is one of the result's own figures."""
    found = nuclei_of(result)
    return _VIEWS[name](workbench, found, node, state) if found and name not in result.figures else None
