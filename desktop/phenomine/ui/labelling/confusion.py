"""A confusion matrix that fits any number of classes."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter
from PySide6.QtWidgets import QApplication

from phenomine.data.labels import CellClass
from phenomine.ui import theme
from phenomine_algorithms.arrays import Ints


class ConfusionMatrix(pg.GraphicsWidget):
    """A row for each labelled class and a column for each called one, shaded by the share of the row."""

    def __init__(self) -> None:
        super().__init__()
        self.classes: list[CellClass] = []
        self.counts: Ints = np.zeros((0, 0), dtype=int)

    def show_counts(self, classes: list[CellClass], counts: Ints) -> None:
        self.classes, self.counts = classes, counts
        self.update()

    def square(self, row: int, column: int) -> QRectF:
        metrics = QFontMetrics(QApplication.font())
        names = max(metrics.horizontalAdvance(f"{len(self.classes)}  {each.name}") for each in self.classes)
        left, top = min(names + 8, 0.4 * self.width()), 2 * metrics.height() + 6
        side = min((self.width() - left - 12) / len(self.classes), (self.height() - top) / len(self.classes), 84)
        return QRectF(left + column * side, top + row * side, side, side)

    def square_at(self, point: QPointF) -> tuple[CellClass, CellClass] | None:
        if not self.classes:
            return None
        first = self.square(0, 0)
        row, column = (point.y() - first.top()) // first.height(), (point.x() - first.left()) // first.width()
        inside = 0 <= row < len(self.classes) and 0 <= column < len(self.classes)
        return (self.classes[int(row)], self.classes[int(column)]) if inside else None

    def paint(self, painter: QPainter, *_: Any) -> None:
        if not self.classes:
            return
        painter.setFont(QApplication.font())
        first, metrics, align = self.square(0, 0), painter.fontMetrics(), Qt.AlignmentFlag
        side, line, right = first.width(), metrics.height(), align.AlignRight | align.AlignVCenter
        painter.setPen(theme.ink(0.6))
        painter.drawText(QRectF(0, line, first.left() - 8, line), right, "Labelled")
        painter.drawText(QRectF(first.left(), 0, side * len(self.classes), line), align.AlignCenter, "Called")
        for row, each in enumerate(self.classes):
            painter.setPen(theme.ink(0.85))
            name = metrics.elidedText(f"{each.name}  {row + 1}", Qt.TextElideMode.ElideMiddle, int(first.left() - 7))
            painter.drawText(QRectF(0, first.top() + row * side, first.left() - 7, side), right, name)
            painter.drawText(QRectF(first.left() + row * side, line, side, line), align.AlignCenter, str(row + 1))
            painter.fillRect(QRectF(first.left() - 4, first.top() + row * side, 3, side - 1), QColor(each.color))
            painter.fillRect(QRectF(first.left() + row * side, first.top() - 4, side - 1, 3), QColor(each.color))
            for column, count in enumerate(self.counts[row].tolist()):
                area, share = first.translated(column * side, row * side), count / max(1, self.counts[row].sum())
                shade = theme.ACCENT if row == column else "#d55e00"
                fill = theme.faded(shade, 0.15 + 0.85 * share) if count else theme.ink(0.04)
                painter.fillRect(area.adjusted(0, 0, -1, -1), fill)
                painter.setPen(QColor("white") if share > 0.6 else theme.ink(0.9))
                painter.drawText(area, align.AlignCenter, str(count or ""))
