"""The cells that are selected in a plot, shown beside it."""

import numpy as np
from PySide6.QtGui import QShowEvent

from phenomine.data.images import Segmentation
from phenomine.data.wording import counted
from phenomine.ui import theme
from phenomine.ui.labelling.gallery import Gallery
from phenomine.ui.widgets import column, label, row, tool_button
from phenomine.ui.workbench import Workbench
from phenomine_algorithms.arrays import Ints


def selected_cells(workbench: Workbench, found: Segmentation) -> Ints:
    """Shuffled, so that the first few show what all are like."""
    cells = np.flatnonzero(workbench.session.selection.mask(found.cells.noun, found.cells.keys))
    return np.random.default_rng(0).permutation(cells)


class GatedCells(Gallery):
    def __init__(self, workbench: Workbench, found: Segmentation, node: str) -> None:
        super().__init__(workbench, found, node)
        self.count = label(role="muted", wrap=False)
        self.open_button = tool_button("Open in the gallery", theme.icon("arrow-expand"))
        self.open_button.clicked.connect(
            lambda: workbench.visit_requested.emit(node, "gallery", lambda view: view.fetch("selected"))
        )
        self.grid.resize_tiles(62)
        column(row(self.count, None, self.look_button, self.open_button, margin=2), self.grid, spacing=0, on=self)
        self._shown: object = None
        workbench.selection_changed.connect(self._follow)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def _follow(self) -> None:
        if self.isVisible() and self._shown is not (selection := self.workbench.session.selection):
            self._shown, cells = selection, selected_cells(self.workbench, self.coach.found)
            self.count.setText(counted(len(cells), "cell") if len(cells) else "")
            self.trail.clear()
            self.show_cells(cells, "Drag around points to see their cells.")
