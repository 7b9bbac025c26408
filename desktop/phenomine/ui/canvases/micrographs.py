"""Microscope images with their nuclei, on which cells are labelled."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QHideEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QCheckBox, QGraphicsPathItem

from phenomine.data.figures import Micrographs
from phenomine.data.labels import Label, labels_by_field
from phenomine.session.labelling import relabel
from phenomine.ui import theme
from phenomine.ui.canvases.base import Canvas, Viewport, adds
from phenomine.ui.canvases.coloring import Key, Legend, coloring
from phenomine.ui.canvases.field_picture import Nuclei, channel_tints, compose, find_nuclei, tint_color
from phenomine.ui.labelling_panel import LabellingPanel
from phenomine.ui.table_view import cell_text
from phenomine.ui.workbench import Workbench
from phenomine_algorithms.arrays import Array, Ints
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.progress import Progress

_OUTLINE = "#7fdfff"


class MicrographsCanvas(Canvas):
    def __init__(self, figure: Micrographs, workbench: Workbench, node: str | None, state: Mapping[str, Any]) -> None:
        hint = "Scroll to zoom, drag to move. Page Up and Page Down change the image."
        state = state or workbench.image_views.get(figure.images.folder, {})
        super().__init__(workbench, state, Viewport(left_pans=True, invertY=True, lockAspect=True), hint)
        self._figure, images, found = figure, figure.images, figure.segmentation
        self.nuclei: Nuclei | None = None
        self.field: int | None = None  # the one on screen, which lags behind the one chosen
        self.fills: dict[str, Ints] = {}  # the nuclei drawn in each colour
        self._size = QRectF()
        self._shapes: dict[str, list[QGraphicsPathItem]] = {}
        self.image, self.dots, self.legend = pg.ImageItem(), pg.ScatterPlotItem(), Legend()
        self.dots.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.dots.setZValue(10)
        self.problem = pg.TextItem(color="w", anchor=(0, 0))
        self.problem.setParentItem(self.box)
        self.box.setBackgroundColor("k")
        self.box.addItem(self.image)
        self.box.addItem(self.dots, ignoreBounds=True)
        self.view.addItem(self.box)
        self.view.addItem(self.legend)
        self._coloring = (
            coloring(figure.cells, figure.color_by) if figure.cells is not None and figure.color_by else None
        )

        fields = [(name, name) for name in images.fields.ids.tolist()]
        chooser = self.add_choice("field", "Image", fields, fields[0][0], self._load)
        for key, step in ((Qt.Key.Key_PageUp, -1), (Qt.Key.Key_PageDown, 1)):
            shortcut = QShortcut(QKeySequence(key), self, context=Qt.ShortcutContext.WidgetWithChildrenShortcut)
            shortcut.activated.connect(
                lambda step=step: chooser.setCurrentIndex((chooser.currentIndex() + step) % len(fields))
            )
        channels = [("all", None), *((name, name) for name in images.channels)]
        self.add_choice("channel", "Channel", channels, found and found.channel, self._load)
        self.brightness = self.add_slider("brightness", (-15, 30), 0, self._load)
        self.outlines = QCheckBox("Outlines")
        self.outlines.setChecked(state.get("outlines", True))
        self.outlines.toggled.connect(self._draw_all)
        self.controls.addWidget(self.outlines).setVisible(found is not None)
        self.panel = LabellingPanel(workbench, node) if found and node else None
        if self.panel:
            self.beside.addWidget(self.panel)
            self.panel.class_added.connect(self.view.setFocus)
        self.box.clicked.connect(self._on_click)
        workbench.labels_changed.connect(self._draw_labels)
        workbench.selection_changed.connect(self._follow_selection)
        self._load()

    def state(self) -> dict[str, Any]:
        return super().state() | {"outlines": self.outlines.isChecked()}

    def hideEvent(self, event: QHideEvent) -> None:
        # The next step's view of these images starts at the same place.
        state = self.state()
        self.workbench.image_views[self._figure.images.folder] = {"field": state["field"], "zoom": state["zoom"]}

    def extent(self) -> QRectF:
        return self._size if self._size.isValid() else QRectF(0, 0, 1, 1)

    def describe(self, point: QPointF) -> str:
        found, figure = self._figure.segmentation, self._figure
        if found is None or not (number := self._nucleus_at(point)):
            return ""
        cell = self._first_cell + number - 1
        names = {each.id: each.name for each in self.workbench.session.classes}
        lines = [found.cells.ids[cell], *(f"labelled: {names[label.class_id]}" for label in self._labels_on(number))]
        if figure.cells is not None and figure.color_by and found.cells.keys[cell] in figure.cells.keys:
            value = figure.cells.annotations[figure.color_by][figure.cells.keys.get_loc(found.cells.keys[cell])]
            lines.append(f"{figure.color_by}: {cell_text(value)}")
        return "\n".join(lines)

    @property
    def _first_cell(self) -> int:
        found = self._figure.segmentation
        return int(found.first_cell[self.field]) if found and self.field is not None else 0

    def _field_keys(self) -> Any:
        found = self._figure.segmentation
        count = found.masks[self.field].count if found and self.field is not None else 0
        return (found.cells if found else self._figure.images.fields).keys[self._first_cell : self._first_cell + count]

    def _load(self) -> None:
        figure, field = self._figure, self.choices["field"].currentIndex()
        tints, gain = channel_tints(figure, self.chosen("channel")), 2 ** (self.brightness.value() / 10)
        known = self.nuclei if field == self.field else None
        stains = Key("Channels", tuple(map(tint_color, tints.values())), tuple(tints)) if len(tints) > 1 else None
        self.legend.show_keys([self._coloring.key if self._coloring else None, stains])

        def prepare(_: Progress) -> tuple[Array | InputError, Nuclei | None]:
            nuclei = known or find_nuclei(figure, field)
            try:
                return compose(figure, field, tints, gain), nuclei
            except InputError as error:  # outlines and labels are in the session, so they can still be shown
                return error, nuclei

        self.workbench.in_background(self, prepare, lambda ready: self._show(field, *ready))

    def _show(self, field: int, picture: Array | InputError, nuclei: Nuclei | None) -> None:
        self.field, self.nuclei, before = field, nuclei, self._size
        if isinstance(picture, InputError):
            self.image.clear()
            self.problem.setText(f"{picture}\nIf the folder has moved, edit the step that opened the images.")
            self.problem.setTextWidth(max(200, self.box.width()))
            shape = nuclei.labels.shape if nuclei else (1, 1)
        else:
            self.image.setImage(picture, levels=None, autoLevels=False)
            self.problem.setText("")
            shape = picture.shape[:2]
        self._size = QRectF(0, 0, shape[1], shape[0])
        if self._size != before:
            self.place_view()
        self._draw_all()

    def _draw_all(self) -> None:
        if self.nuclei is None:
            return
        keys, cells = self._field_keys(), self._figure.cells
        self.fills, plain = {}, np.arange(1, len(keys) + 1)
        if self._coloring and cells is not None:
            rows = cells.keys.get_indexer(keys)
            codes = np.where(rows >= 0, self._coloring.codes[rows], -1)
            colors = np.array([*self._coloring.colors, ""])[codes]
            self.fills = {str(color): plain[colors == color] for color in np.unique(colors) if color}
            plain = plain[codes < 0]
        styles = [(plain, _OUTLINE, 0.0), *((numbers, color, 0.4) for color, numbers in self.fills.items())]
        self._draw_shapes("nuclei", styles if self.outlines.isChecked() else [], 1)
        self._draw_labels()
        self._draw_selection()

    def _draw_shapes(self, layer: str, styles: list[tuple[Ints, str, float]], width: float) -> None:
        """Replace a layer with the outlines of some nuclei, given with a colour and the opacity of their fill."""
        for item in self._shapes.pop(layer, []):
            self.box.removeItem(item)
        if (nuclei := self.nuclei) is None:
            return
        for numbers, color, opacity in styles:
            if len(points := np.flatnonzero(np.isin(nuclei.owner, numbers))):
                joined = np.append(np.diff(nuclei.owner[points]) == 0, False)
                item = QGraphicsPathItem(pg.arrayToQPath(nuclei.x[points], nuclei.y[points], connect=joined))
                item.setPen(pg.mkPen(color, width=width))
                item.setBrush(pg.mkBrush(theme.faded(color, opacity) if opacity else None))
                item.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
                item.setZValue(width)
                self.box.addItem(item, ignoreBounds=True)
                self._shapes.setdefault(layer, []).append(item)

    def _labels(self) -> list[Label]:
        return labels_by_field(self.workbench.session.labels.values(), self._figure.images).get(self.field, [])

    def _labels_on(self, number: int) -> list[Label]:
        return [label for label in self._labels() if self.nuclei and label.nucleus(self.nuclei.labels) == number]

    def _draw_labels(self) -> None:
        if self.nuclei is not None:
            labels = self._labels()
            brushes = {each.id: pg.mkBrush(QColor(each.color)) for each in self.workbench.session.classes}
            x, y = [label.x + 0.5 for label in labels], [label.y + 0.5 for label in labels]
            self.dots.setData(
                x, y, brush=[brushes[label.class_id] for label in labels], pen=pg.mkPen("w", width=1.5), size=11
            )

    def _draw_selection(self) -> None:
        numbers = np.flatnonzero(self.workbench.session.selection.mask("cell", self._field_keys())) + 1
        self._draw_shapes("selection", [(numbers, theme.SELECTED, 0.25)], 1 if len(numbers) > 100 else 2.5)

    def _follow_selection(self) -> None:
        """Show the selected cells, in another image if this one has none; or the one selected image."""
        self._draw_selection()
        selection, found, fields = (
            self.workbench.session.selection,
            self._figure.segmentation,
            self._figure.images.fields,
        )
        chosen = np.flatnonzero(selection.mask(fields.noun, fields.keys))
        if found and len(cells := np.flatnonzero(selection.mask("cell", found.cells.keys))):
            chosen = np.searchsorted(found.first_cell, cells, side="right") - 1
        if len(chosen) and self.field is not None and self.field not in chosen:
            self.choices["field"].setCurrentIndex(int(chosen[0]))

    def _nucleus_at(self, point: QPointF) -> int:
        place = Label("", "", int(np.floor(point.x())), int(np.floor(point.y())), 0)
        return place.nucleus(self.nuclei.labels) if self.nuclei else 0

    def _on_click(self, event: Any) -> None:
        found, nuclei, class_id = self._figure.segmentation, self.nuclei, self.workbench.active_class
        if found is None or nuclei is None or self.field is None or event.double():
            return
        point = self.box.mapToView(event.pos())
        number = self._nucleus_at(point)
        # A label on no nucleus is reached by clicking its dot.
        reach = 7 * self.box.viewPixelSize()[0]
        old = [x for x in self._labels_on(number) if number or np.hypot(x.x - point.x(), x.y - point.y()) <= reach]
        if event.button() == Qt.MouseButton.RightButton:
            relabel(self.workbench.session, old, None)
        elif class_id is None:
            self.workbench.select("cell", self._field_keys()[[number - 1] if number else []], add=adds(event))
        elif number and [label.class_id for label in old] == [class_id]:
            relabel(self.workbench.session, old, None)
        elif number:
            # The middle of a nucleus is the likeliest place to be inside it in any later segmentation.
            middle = QPointF(*nuclei.centres[number])
            at = middle if self._nucleus_at(middle) == number else point
            image, fingerprint = found.images.fields.ids[self.field], found.plane(self.field).fingerprint
            relabel(self.workbench.session, old, Label(image, fingerprint, int(at.x()), int(at.y()), class_id))
