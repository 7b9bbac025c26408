"""A user who clicks and types at random. pytest-qt fails the test on any exception in the window.

PHENOMINE_RANDOM_SEED picks another run. The draws are seeded, but the window's timers are not, so runs can drift apart.
"""

import os
import random
import time
from collections import Counter

import numpy as np
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QHelpEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QColorDialog,
    QComboBox,
    QDialog,
    QInputDialog,
    QLineEdit,
    QMenu,
    QSlider,
    QTabBar,
    QWidget,
)

from driver import LEFT, PLAIN, RIGHT
from phenomine.steps.catalogue import CATALOGUE
from samples import CENTRES, two_groups, write_images, write_scans, write_study

ACTIONS = 2000
TEXTS = ("", "0", "2", "3-5", "-1", "0.5", "g1", "s2", "round", "<b>&x", "pca", "two words", "{well}")
KEYS = ("Left", "Down", "PgDown", "Return", "Space", "Tab", "Esc", "Del", "1", "2", "0", "End", "Ctrl+C")
SLOW = {"tsne", "autoencoder", "export-report", "process-screen", "open-screen"}  # they take seconds whatever the data
ENDING = {"new", "open", "delete"}
CONTROLS = (QAbstractButton, QComboBox, QLineEdit, QSlider, QTabBar, QAbstractItemView)


class Monkey:
    def __init__(self, user, pick, folder, seed):
        self.user, self.window, self.pick, self.random = user, user.window, pick, random.Random(seed)
        values, groups = two_groups()
        values[2, 3] = np.nan
        self.study = write_study(folder, values, group=groups, age=range(24), site=["x", "y", "z"] * 8)
        self.images = write_images(folder / "images", ("A01", "A02", "B01"))
        write_scans(folder / "scans")
        (folder / "sets.gmt").write_text("up\t\t" + "\t".join(f"g{n}" for n in range(9)) + "\n")
        (folder / "out").mkdir()
        self.inputs = [*self.study, self.images, folder / "scans", folder / "sets.gmt", folder / "missing.tsv"]
        self.output, self.used = folder / "out", Counter()

    def act(self):
        self.pick(self.output / "file")
        if popup := QApplication.activePopupWidget():
            self.leave_popup(popup)
        elif dialogs := [each for each in self.window.findChildren(QDialog) if each.isVisible()]:
            dialogs[-1].reject() if self.random.random() < 0.15 else self.poke(dialogs[-1])
        elif not self.user.session.graph:
            self.open_data()
        else:
            weights = {
                self.open_data: 1,
                self.command: 14,
                self.run_step: 10,
                self.poke_dock: 12,
                self.poke_page: 22,
                self.show_step: 4,
                self.use_mouse: 14,
                self.label_cells: 14,
                self.press_key: 6,
            }
            self.random.choices(list(weights), list(weights.values()))[0]()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)  # as the event loop does
        # Often the next action comes before the window has heard of the last one's work.
        if self.random.random() < 0.7:
            self.wait()

    def wait(self):
        QApplication.processEvents()
        while self.window.workbench.busy:
            time.sleep(0.001)  # unlike QTest.qWait, it lets the workers have the GIL
            QApplication.processEvents()
        self.used.update(node.step.use for node in self.user.session.graph.values())

    def open_data(self):
        self.window.documents.open_paths(
            self.random.choice([self.study, self.study, *[[self.images]] * 2, self.inputs[3:4]])
        )
        self.wait()

    def command(self):
        names = [name for name, action in self.window.commands.items() if action.isEnabled()]
        names = [name for name in names if name not in {*SLOW, *CATALOGUE, "quit", "full-screen"}]
        rare = [name in ENDING or name.startswith(("journey", "open")) for name in names]
        name = self.random.choices(names, [0.15 if each else 1 for each in rare])[0]
        if name == "open":
            self.pick(self.output / "file.phenomine")
        elif name.startswith(("open", "import", "relink")):
            self.pick(self.random.choice(self.inputs))
        self.window.commands[name].trigger()

    def run_step(self):
        kinds = [kind for kind in CATALOGUE.values() if kind.in_catalogue and kind.takes and kind.use not in SLOW]
        offered = [each.kind for each in self.window.steps.suggested if each.kind in kinds]
        self.window.steps.new_step(self.random.choice(offered if offered and self.random.random() < 0.5 else kinds))
        self.wait()
        if self.user.panel:
            self.user.panel.run()

    def show_step(self):
        browser = self.window.browser
        area = browser.visualItemRect(self.random.choice(list(browser.rows.values())))
        QTest.mouseClick(browser.viewport(), LEFT, PLAIN, area.center())

    def poke_dock(self):
        self.pick(self.random.choice(self.inputs))
        if self.user.panel and self.user.panel.kind.use in SLOW:
            self.window.steps.show_catalogue()
        self.poke(self.window.steps.parentWidget())

    def poke_page(self):
        self.poke(self.window.centralWidget())

    def poke(self, root):
        widgets = [w for w in root.findChildren(QWidget) if isinstance(w, CONTROLS) and w.isVisible() and w.isEnabled()]
        # The examples are large, and closing a dock would hide the rest of the run.
        examples = [*self.window.welcome.examples.values(), self.window.guide.example_button]
        if not (widgets := [widget for widget in widgets if widget not in examples]):
            return
        match widget := self.random.choice(widgets):
            case QAbstractButton() if menu := getattr(widget, "menu", lambda: None)():
                menu.popup(QPoint())  # a click would not return until the menu closed
            case QAbstractButton():
                widget.click()
            case QComboBox():
                rows = [row for row in range(widget.count()) if widget.itemText(row)]  # not separators
                widget.setCurrentIndex(self.random.choice(rows or [0]))
            case QSlider():
                widget.setValue(self.random.randint(widget.minimum(), widget.maximum()))
            case QLineEdit():
                widget.selectAll()
                QTest.keyClicks(widget, self.random.choice(TEXTS))
                QTest.keyClick(widget, Qt.Key.Key_Return)
            case _:
                target = widget.viewport() if isinstance(widget, QAbstractItemView) else widget
                at = self.somewhere(target)
                if self.random.random() < 0.15:
                    asked = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, target.mapToGlobal(at))
                    QApplication.sendEvent(target, asked)
                elif isinstance(widget, QTabBar) and widget.count():
                    widget.setCurrentIndex(self.random.randrange(widget.count()))
                else:
                    self.random.choice([QTest.mouseClick, QTest.mouseDClick])(target, LEFT, PLAIN, at)

    def leave_popup(self, popup):
        actions = [a for a in popup.actions() if a.isEnabled() and not a.menu()] if isinstance(popup, QMenu) else []
        popup.close()
        if actions:
            self.random.choice(actions).trigger()

    def use_mouse(self):
        if not (canvas := self.user.page and self.user.canvas) or not canvas.isVisible():
            return self.show_step()
        target = canvas.view.viewport() if hasattr(canvas, "view") else canvas.grid.viewport()
        button, keys = (
            self.random.choice([LEFT, LEFT, RIGHT]),
            self.random.choice([PLAIN, Qt.KeyboardModifier.ShiftModifier]),
        )
        at = self.somewhere(target)
        QTest.mousePress(target, button, keys, at)
        for _ in range(self.random.choice([0, 0, 3])):
            time.sleep(0.011)  # pyqtgraph drops moves that come faster
            QTest.mouseMove(target, at := self.somewhere(target))
        QTest.mouseRelease(target, button, keys, at)
        return QApplication.sendEvent(target, QHelpEvent(QEvent.Type.ToolTip, at, target.mapToGlobal(at)))

    def label_cells(self):
        canvas, classes = self.user.page and self.user.canvas, self.user.session.classes
        if not (getattr(canvas, "panel", None) and getattr(canvas, "nuclei", None)):
            self.poke_page()
        elif len(classes) < 2:
            canvas.panel.name.setText(f"class {len(classes)}")
            QTest.keyClick(canvas.panel.name, Qt.Key.Key_Return)
        elif self.random.random() < 0.2:
            canvas.panel.train_button.click()
        else:
            for each in classes[:2]:
                self.window.workbench.activate_class(each.id)
                QTest.mouseClick(canvas.view.viewport(), LEFT, PLAIN, self.user.pixel(*self.random.choice(CENTRES)))

    def press_key(self):
        focused = self.window.focusWidget() or self.window
        if not isinstance(focused, QAbstractButton):
            QTest.keySequence(focused, self.random.choice(KEYS))

    def somewhere(self, widget):
        return QPoint(
            self.random.randint(1, max(1, widget.width() - 1)), self.random.randint(1, max(1, widget.height() - 1))
        )


def test_random_actions_raise_nothing(user, pick, tmp_path, monkeypatch):
    monkey = Monkey(user, pick, tmp_path, int(os.environ.get("PHENOMINE_RANDOM_SEED", 0)))
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (monkey.random.choice(TEXTS), True))
    monkeypatch.setattr(QColorDialog, "getColor", lambda *_: QColor("teal"))
    for _ in range(ACTIONS):
        monkey.act()
    monkey.wait()
    assert len(monkey.used) >= 15, "the run should get far enough to mean something"
