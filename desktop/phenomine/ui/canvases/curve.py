"""Lines and bars."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt

from phenomine.data.figures import Curve
from phenomine.data.palette import GROUP_COLORS
from phenomine.ui import theme
from phenomine.ui.canvases.base import Canvas, Viewport, add_plot, padded, set_titles
from phenomine.ui.workbench import Workbench


class CurveCanvas(Canvas):
    def __init__(self, figure: Curve, table: pd.DataFrame, workbench: Workbench, state: Mapping[str, Any]) -> None:
        hint = "Whiskers are one standard error. " if figure.spread else ""
        super().__init__(workbench, state, Viewport(left_pans=True), hint + "Point at a value to read it.")
        self._figure, unit = figure, 100 if figure.percent else 1
        self.xs, self.ys = table[figure.x].to_numpy(float), table[figure.y].to_numpy(float) * unit
        spread = table[figure.spread].to_numpy(float) * unit if figure.spread else np.zeros(len(table))
        self._top = max([(self.ys + spread).max(), *(value * unit for value in figure.y_marks.values())]) or 1
        plot = add_plot(self, self.box)
        set_titles(plot, figure.x_title, figure.y_title + (" (%)" if figure.percent else ""))
        if pd.api.types.is_integer_dtype(table[figure.x]):
            step = math.ceil((np.ptp(self.xs) + 1) / 20)
            plot.getAxis("bottom").setTickSpacing(step, step)
        color = GROUP_COLORS[0]
        if figure.spread:
            whiskers = {"top": spread, "bottom": np.minimum(spread, self.ys), "pen": theme.faded(color, 0.5)}
            plot.addItem(pg.ErrorBarItem(x=self.xs, y=self.ys, beam=np.ptp(self.xs) / 100, **whiskers))
        if figure.bars:
            plot.addItem(pg.BarGraphItem(x=self.xs, height=self.ys, width=0.75, brush=color, pen=pg.mkPen(None)))
        else:
            plot.plot(self.xs, self.ys, pen=pg.mkPen(color, width=2), symbol="o", symbolBrush=color, symbolPen=None)
        dashes = pg.mkPen(theme.ink(0.5), style=Qt.PenStyle.DashLine)
        for marks, angle, factor, position in ((figure.x_marks, 90, 1, 0.05), (figure.y_marks, 0, unit, 0.5)):
            for text, value in marks.items():
                line = pg.InfiniteLine(value * factor, angle, dashes)
                pg.InfLineLabel(
                    line, text.replace("{", "{{").replace("}", "}}"), position=position, color=theme.ink(0.7)
                )
                plot.addItem(line)
        self.place_view()

    def extent(self) -> QRectF:
        return padded(self.xs.min() - 0.4, self.xs.max() + 0.4, 0, self._top * 1.12, 0.01)

    def describe(self, point: QPointF) -> str:
        nearest, figure = np.abs(self.xs - point.x()).argmin(), self._figure
        return f"{figure.x_title}: {self.xs[nearest]:g}\n{figure.y_title}: {self.ys[nearest]:.3g}{'%' * figure.percent}"
