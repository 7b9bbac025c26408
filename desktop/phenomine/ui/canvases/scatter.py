"""A scatter plot with a lasso."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt

from phenomine.data.figures import Scatter
from phenomine.data.plots import ItemPlots
from phenomine.data.selection import Region, inside
from phenomine.data.wording import cell_text
from phenomine.ui import theme
from phenomine.ui.canvases.base import Canvas, Symbols, Viewport, add_plot, adds, padded, set_titles
from phenomine.ui.canvases.coloring import Legend, colorable, coloring
from phenomine.ui.canvases.panels import ItemPlotsCanvas
from phenomine.ui.workbench import Workbench
from phenomine_algorithms.arrays import Array, Floats

_MOST_SYMBOLS = 3000  # more points than this are drawn into an image, which is far quicker
_FINEST_CLOUD = 4  # pixels to a point
_REACH = 8  # pixels


class ScatterCanvas(Canvas):
    def __init__(
        self, figure: Scatter, table: pd.DataFrame, workbench: Workbench, node: str | None, state: Mapping[str, Any]
    ) -> None:
        hint = "Drag around points to select them; Shift adds. Scroll to zoom, right-drag to move."
        super().__init__(workbench, state, Viewport(), hint)
        self._figure, self._table, self._node, self._points = figure, table, node, figure.points
        self._plot, self.legend = add_plot(self, self.box), Legend()
        self.view.addItem(self.legend)
        self.symbols, self._cloud = Symbols(), pg.ImageItem()
        self._lasso = pg.PlotCurveItem(pen=pg.mkPen(theme.SELECTED, width=1.5))
        self._guides: list[pg.InfiniteLine] = []
        self.detail = ItemPlotsCanvas(figure.detail, workbench, {}) if isinstance(figure.detail, ItemPlots) else None
        if self.detail:
            self.detail.setMinimumWidth(220)
            self.beside.addWidget(self.detail, 2)
            self.beside.setStretch(0, 5)
        self._path: list[tuple[float, float]] = []
        for item in (self._cloud, self.symbols, self._lasso):
            self.box.addItem(item, ignoreBounds=True)
        numeric = [(name, name) for name in table.select_dtypes("number").columns]
        self.add_choice("x", "x", numeric, figure.x, self._change_axes)
        self.add_choice("y", "y", numeric, figure.y, self._change_axes)
        colors = [("none", None), *((name, name) for name in colorable(self._points))]
        self.add_choice("color", "Colour", colors, figure.color_by, self._recolor)
        self.marked = np.zeros(len(table), dtype=bool)
        self._coloring = coloring(self._points, None)
        self._change_axes()
        self._recolor()
        self.box.dragged.connect(self._on_drag)
        self.box.clicked.connect(self._on_click)
        workbench.selection_changed.connect(self._draw)
        if len(table) > _MOST_SYMBOLS:
            self.box.sigRangeChanged.connect(self._draw_cloud)
            self.box.sigResized.connect(self._draw_cloud)

    def extent(self) -> QRectF:
        x, y = (values[known] if (known := np.isfinite(values)).any() else np.zeros(1) for values in (self.xs, self.ys))
        return padded(x.min(), x.max(), y.min(), y.max())

    def describe(self, point: QPointF) -> str:
        if (nearest := self._nearest(point)) is None:
            return ""
        details = {self.chosen("x"): self.xs[nearest], self.chosen("y"): self.ys[nearest]}
        details |= self._points.annotations.iloc[nearest, :10].to_dict()
        return "\n".join(
            [self._points.ids[nearest], *(f"{name}: {cell_text(value)}" for name, value in details.items())]
        )

    def _change_axes(self) -> None:
        x, y = self.chosen("x"), self.chosen("y")
        self.xs, self.ys = self._table[x].to_numpy(float), self._table[y].to_numpy(float)
        set_titles(self._plot, self._figure.titles.get(x, x), self._figure.titles.get(y, y))
        for line in self._guides:
            self.box.removeItem(line)
        dashes = pg.mkPen(theme.ink(0.4), style=Qt.PenStyle.DashLine)
        self._guides = [
            pg.InfiniteLine(value, angle, dashes, label=text, labelOpts={"position": 0.97, "color": theme.ink(0.6)})
            for column, angle in ((x, 90), (y, 0))
            for text, value in self._figure.guides.get(column, {}).items()
        ]
        for line in self._guides:
            self.box.addItem(line, ignoreBounds=True)
        self.place_view()
        self._draw()

    def _recolor(self) -> None:
        self._coloring = coloring(self._points, self.chosen("color"))
        self.legend.show_keys([self._coloring.key])
        self._draw()

    def _draw(self) -> None:
        self.marked = self.workbench.session.selection.mask(self._points.noun, self._points.keys)
        if len(self.marked) > _MOST_SYMBOLS:
            self._draw_cloud()
            return
        opacity = 0.3 if self.marked.any() else 0.85
        # Points share brushes and pens, which lets pyqtgraph draw each kind once.
        brushes = np.array([[pg.mkBrush(theme.faded(c, opacity)), pg.mkBrush(c)] for c in self._coloring.colors])
        pens = np.array([pg.mkPen(None), pg.mkPen(theme.SELECTED, width=2)])
        order = np.argsort(~self.marked, kind="stable")[::-1]
        order = order[np.isfinite(self.xs + self.ys)[order]]
        marked = self.marked[order].astype(int)
        brush, size = brushes[self._coloring.codes[order], marked], 10 if len(order) < 500 else 6
        self.symbols.setData(self.xs[order], self.ys[order], brush=list(brush), pen=list(pens[marked]), size=size)

    def _draw_cloud(self) -> None:
        area, scale = self.box.viewRect(), min(self.print_scale or 1, _FINEST_CLOUD)
        width, height = max(1, int(self.box.width() * scale)), max(1, int(self.box.height() * scale))
        columns, rows = (scale * each for each in self._pixels(area.topLeft()))
        seen = np.flatnonzero((columns >= 0) & (columns < width) & (rows >= 0) & (rows < height))
        # Later points cover earlier ones, and tables put their most interesting rows first.
        seen = seen[np.argsort(~self.marked[seen], kind="stable")[::-1]]
        colors = self._coloring.rgba()[seen]
        if self.marked.any():
            colors[~self.marked[seen], 3] = 50
        reach = int(radius := 1.5 * scale)
        image: Array = np.zeros((height + 2 * reach, stride := width + 2 * reach), dtype=np.uint32)
        at, packed = rows[seen].astype(int) * stride + columns[seen].astype(int), colors.view(np.uint32).ravel()
        for down, across in np.argwhere(np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= radius):
            image.ravel()[at + down * stride + across] = packed
        inner = image[reach : reach + height, reach : reach + width]
        pixels = np.ascontiguousarray(inner).view(np.uint8).reshape(height, width, 4)
        self._cloud.setImage(pixels, levels=None, autoLevels=False, rect=area)

    def _pixels(self, origin: QPointF) -> tuple[Floats, Floats]:
        """How many pixels each point is from a place."""
        area = self.box.viewRect()
        across, up = self.box.width() / area.width(), self.box.height() / area.height()
        return (self.xs - origin.x()) * across, (self.ys - origin.y()) * up

    def _nearest(self, point: QPointF) -> int | None:
        distances = np.nan_to_num(np.hypot(*self._pixels(point)), nan=np.inf)
        return int(distances.argmin()) if distances.min() <= _REACH else None

    def _on_click(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            nearest = self._nearest(self.box.mapToView(event.pos()))
            keys = self._points.keys[[] if nearest is None else [nearest]]
            self.workbench.select(self._points.noun, keys, add=adds(event))

    def _on_drag(self, event: Any) -> None:
        if event.isStart():
            self._path = [self.box.mapToView(event.buttonDownPos()).toTuple()]
        self._path.append(self.box.mapToView(event.pos()).toTuple())
        self._lasso.setData(*np.array([*self._path, self._path[0]]).T)
        if event.isFinish():
            self._lasso.clear()
            outline = tuple(self._path)
            region = (
                Region(self._node, self._figure.table, self.chosen("x"), self.chosen("y"), outline)
                if self._node
                else None
            )
            keys = self._points.keys[inside(outline, self.xs, self.ys)]
            self.workbench.select(self._points.noun, keys, add=adds(event), region=region)
