"""Starting the application."""

import gc
import signal
import sys
import traceback
from pathlib import Path
from types import TracebackType

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QMargins, QTimer
from PySide6.QtWidgets import QApplication

from phenomine import __version__
from phenomine.ui import theme
from phenomine.ui.widgets import show_message
from phenomine.ui.window import MainWindow
from phenomine_algorithms.errors import InputError


def run_window(files: list[Path]) -> int:
    application = QApplication(["phenomine"])
    window = start(application)
    sys.excepthook = lambda kind, error, trace: _report(window, error, trace)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would never let Python see it
    QTimer.singleShot(0, lambda: window.documents.start(files))
    return application.exec()


def start(application: QApplication) -> MainWindow:
    """Set the process up for a window that stays responsive, and show one."""
    application.setApplicationName("Phenomine")
    application.setApplicationVersion(__version__)
    theme.apply(application)
    # Each time the main thread calls Python it may wait this long for a busy worker, and a repaint calls it often.
    sys.setswitchinterval(0.0002)
    window = MainWindow()
    fits = window.screen().availableSize().shrunkBy(QMargins(0, 40, 0, 0)).boundedTo(window.size()) == window.size()
    window.show() if fits else window.showMaximized()
    # Left alone, Python's collector may destroy a widget on a worker. Frozen objects keep each collection short.
    gc.freeze()
    window.collector = GarbageCollector()
    return window


def _report(window: MainWindow, error: BaseException, trace: TracebackType | None) -> None:
    if isinstance(error, InputError):
        show_message(window, str(error))
        return
    details = "".join(traceback.format_exception(type(error), error, trace))
    print(details, file=sys.stderr)
    show_message(window, "Something went wrong inside Phenomine. Your work is kept.", details)
