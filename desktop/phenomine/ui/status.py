"""The status bar: what is running, and what is selected."""

import math
import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from phenomine.data.wording import counted, listed
from phenomine.ui.widgets import button, label
from phenomine.ui.workbench import Workbench
from phenomine.ui.workers import Lane


class StatusBar(QStatusBar):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self._workbench = workbench
        self.activity, self.time_left, self.selected = (label(wrap=False) for _ in range(3))
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.bar.setFixedSize(180, 12)
        self.cancel_button = button("Cancel", self.cancel)
        self.setMinimumHeight(self.cancel_button.sizeHint().height() + 6)
        self.setSizeGripEnabled(False)
        self.setContentsMargins(6, 0, 8, 0)
        self.notice = label(role="muted", wrap=False)
        for widget in (self.bar, self.cancel_button, self.activity, self.time_left, self.notice):
            self.addWidget(widget)
        self.notice.setMinimumWidth(1)  # a long path must not widen the window
        self._notice_timer = QTimer(self, interval=6000, singleShot=True)
        self._notice_timer.timeout.connect(self.notice.clear)
        self.addPermanentWidget(self.selected)
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._show_progress)
        workbench.steps.changed.connect(self._show_progress)
        workbench.files.changed.connect(self._show_progress)
        workbench.selection_changed.connect(self._show_selection)
        self._show_progress()

    def tell(self, text: str) -> None:
        self.notice.setText(text)
        self._notice_timer.start()

    def cancel(self) -> None:
        self._lane().cancel()
        self._show_progress()

    def _lane(self) -> Lane:
        return self._workbench.files if self._workbench.files.busy else self._workbench.steps

    def _show_progress(self) -> None:
        lane = self._lane()
        worker = lane.worker
        for widget in (self.activity, self.bar, self.time_left, self.cancel_button):
            widget.setVisible(worker is not None)
        if worker is None:
            self._timer.stop()
            return
        self._timer.start()
        waiting = f" ({len(lane.waiting)} waiting)" if lane.waiting else ""
        self.activity.setText(
            "Cancelling" if worker.progress.cancelled else (worker.activity or worker.task.title) + waiting
        )
        self.bar.setValue(round(1000 * worker.fraction))
        elapsed = time.monotonic() - worker.began
        known = worker.fraction > 0.01 and elapsed > 0.25
        self.time_left.setText(f"· {_duration(elapsed / worker.fraction - elapsed)} left" if known else "")

    def _show_selection(self) -> None:
        counts = [counted(len(keys), noun) for noun, keys in self._workbench.session.selection.keys.items()]
        self.selected.setText(f"{listed(counts)} selected" if counts else "")


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, math.ceil(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
