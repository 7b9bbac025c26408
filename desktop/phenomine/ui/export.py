"""Writing what the window shows to files."""

import os
from pathlib import Path

import shiboken6
from PySide6.QtCore import QEventLoop, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget

from phenomine.data.result import Result
from phenomine.formats.files import replacing
from phenomine.formats.tsv import write_table
from phenomine.session.recipe import write_recipe
from phenomine.session.session import Session
from phenomine.steps.classifying.model_file import SUFFIX, write_model
from phenomine.steps.classifying.trained import required_model
from phenomine.ui import theme
from phenomine.ui.canvases import make_canvas
from phenomine.ui.documents import Documents
from phenomine.ui.workbench import Workbench
from phenomine.ui.workspace import Workspace
from phenomine_algorithms.errors import InputError


def recipe(workbench: Workbench, documents: Documents) -> None:
    graph, labelling = workbench.session.graph, workbench.session.labelling()
    documents.export(workbench.session.name, ".toml", "Recipe", lambda path: write_recipe(graph, labelling, path))


def model(workbench: Workbench, documents: Documents, id: str) -> None:
    node, results = workbench.session.graph[id], workbench.session.store.results

    def write(path: Path) -> None:
        write_model(required_model(results.get(node.result), node.name), path)

    documents.export(node.name, SUFFIX, "Model", write)


def table(workspace: Workspace, documents: Documents) -> None:
    if (page := workspace.current) and page.table and page.tables:
        frame = page.table.shown_frame()
        documents.export(
            f"{page.id}-{page.tables.current_name}", ".tsv", "Table", lambda path: write_table(frame, path)
        )


def figure(workspace: Workspace, documents: Documents) -> None:
    if (page := workspace.current) and page.canvas and page.figures:
        picture = page.canvas.picture()
        documents.export(f"{page.id}-{page.figures.current_name}", ".png", "Picture", lambda path: _save(picture, path))


def write_figures(result: Result, folder: Path) -> None:
    """Draw each figure of a result without a window."""
    if QApplication.instance() is None:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        theme.apply(QApplication(["phenomine"]))
    workbench = Workbench(Session())
    for name, described in result.figures.items():
        canvas = make_canvas(described, result, workbench, None, {})
        stage = QWidget()  # a top-level widget with a layout makes the offscreen platform complain
        stage.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        canvas.setParent(stage)
        canvas.resize(900, 700)
        stage.show()
        while workbench.busy:
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        QApplication.processEvents()
        _save(canvas.picture(), folder / f"{name}.png")
        shiboken6.delete(stage)
    workbench.close()


def _save(picture: QImage, path: Path) -> None:
    with replacing(path) as partial:
        if not picture.save(str(partial)):
            raise InputError(f"Cannot write {path}.")
