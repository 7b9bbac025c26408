"""The lesson's window."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QTabWidget, QWidget

from phenomine.ui.lesson.pages import CrossValidation, Noise, Overfitting
from phenomine.ui.widgets import button, column, row
from phenomine.ui.workbench import Workbench


class Lesson(QDialog):
    def __init__(self, workbench: Workbench, window: QWidget) -> None:
        super().__init__(window)
        self.setWindowTitle("Lesson: how a model can fool you")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._workbench, self._seed = workbench, 0
        self.pages = [Overfitting(), Noise(), CrossValidation()]
        self.tabs = QTabWidget()
        self.tabs.tabBar().setAccessibleName("Parts of the lesson")
        for number, page in enumerate(self.pages, start=1):
            self.tabs.addTab(page, f"{number}. {page.title}")
        self.tabs.currentChanged.connect(self._turned)
        self.again_button = button("Draw other patients", self._draw_again)
        self.next_button = button("", self._go_on, "primary")
        self.next_button.setDefault(True)
        column(self.tabs, row(self.again_button, None, self.next_button), margin=10, on=self)
        self.resize(min(940, window.width() - 40), min(620, window.height() - 40))
        workbench.replaced.connect(self._compute)  # which dropped what was being computed
        self._turned()

    def _turned(self) -> None:
        following = self.pages[self.tabs.currentIndex() + 1 :]
        self.next_button.setText(f"Next: {following[0].title.lower()}" if following else "Close")
        self.pages[self.tabs.currentIndex()].setFocus()
        self._compute()

    def _compute(self) -> None:
        page = self.pages[self.tabs.currentIndex()]
        self._workbench.in_background(page, partial(page.experiment, self._seed), page.show_found)

    def _draw_again(self) -> None:
        self._seed += 1
        self._compute()

    def _go_on(self) -> None:
        if self.tabs.currentIndex() + 1 < len(self.pages):
            self.tabs.setCurrentIndex(self.tabs.currentIndex() + 1)
        else:
            self.close()
