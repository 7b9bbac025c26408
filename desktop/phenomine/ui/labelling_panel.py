"""The classes, beside the image on which cells are labelled."""

from collections import Counter

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QColorDialog, QInputDialog, QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget
from shiboken6 import isValid

from phenomine.data.labels import CellClass
from phenomine.session import labelling
from phenomine.ui import theme
from phenomine.ui.widgets import button, column, label, name_and_count_columns, named, say
from phenomine.ui.workbench import Workbench
from phenomine_algorithms.errors import InputError


class LabellingPanel(QWidget):
    class_added = Signal()

    def __init__(self, workbench: Workbench, node: str) -> None:
        super().__init__()
        self._workbench, self._node = workbench, node
        self.classes = named(name_and_count_columns(QTreeWidget()), "Classes")
        self.classes.setRootIsDecorated(False)
        self.classes.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        for text, action in (("Rename…", self._rename), ("Colour…", self._recolor), ("Delete", self._delete)):
            self.classes.addAction(text).triggered.connect(action)
        self.classes.itemSelectionChanged.connect(self._activate)
        self.classes.itemDoubleClicked.connect(self._rename)
        self.name = named(QLineEdit(placeholderText="New class, then Enter"), "New class")
        self.name.returnPressed.connect(self._add)
        self.advice, self.message = label(role="muted"), label(role="error")
        self.train_button = button("Train", self._train, "primary")
        parts = (label("Classes", "heading"), self.name, self.classes, self.advice, self.message, self.train_button)
        column(*parts, margin=6, on=self)
        self.setFixedWidth(self.fontMetrics().averageCharWidth() * 28)
        workbench.labels_changed.connect(self._fill)
        workbench.active_class_changed.connect(self._fill)
        self._fill()

    @property
    def _active(self) -> CellClass | None:
        return next((c for c in self._workbench.session.classes if c.id == self._workbench.active_class), None)

    def _fill(self) -> None:
        session, active = self._workbench.session, self._active
        classes, counts = session.classes, Counter(each.class_id for each in session.labels.values())
        rows = [(theme.icon("cursor-default-outline"), "0  select cells", "")]
        for number, each in enumerate(classes, start=1):
            swatch = QPixmap(12, 12)
            swatch.fill(QColor(each.color))
            icon = QIcon(swatch)
            icon.addPixmap(swatch, QIcon.Mode.Selected)  # or else it is tinted
            rows.append((icon, f"{number if number < 10 else ' '}  {each.name}", f"{counts[each.id]:,}"))
        with QSignalBlocker(self.classes):
            # Rows are reused, since this also runs in the middle of a click on one.
            while self.classes.topLevelItemCount() > len(rows):
                self.classes.takeTopLevelItem(len(rows))
            for position, (icon, name, count) in enumerate(rows):
                item = self.classes.topLevelItem(position) or QTreeWidgetItem(self.classes)
                item.setIcon(0, icon)
                item.setText(0, name)
                item.setText(1, count)
                if position == (classes.index(active) + 1 if active else 0):
                    self.classes.setCurrentItem(item)
        if active:
            self.advice.setText(f"Click cells to label them {active.name}. Click again to take a label off.")
        else:
            self.advice.setText(
                "Press a class's number, then click cells." if classes else "Name two classes to start."
            )
        self.train_button.setEnabled(bool(classes))
        say(self.message, "")

    def _activate(self) -> None:
        position = self.classes.currentIndex().row()
        self._workbench.activate_class(self._workbench.session.classes[position - 1].id if position > 0 else None)

    def _add(self) -> None:
        try:
            added = labelling.add_class(self._workbench.session, self.name.text())
        except InputError as error:
            say(self.message, str(error))
            return
        self.name.clear()
        self._workbench.activate_class(added.id)
        self.class_added.emit()

    def _rename(self) -> None:
        if active := self._active:
            name, accepted = QInputDialog.getText(self, "Rename class", "Name", text=active.name)
            try:
                labelling.rename_class(self._workbench.session, active, name if accepted else active.name)
            except InputError as error:
                say(self.message, str(error))

    def _recolor(self) -> None:
        if (active := self._active) and (color := QColorDialog.getColor(QColor(active.color), self)).isValid():
            labelling.recolor_class(self._workbench.session, active, color.name())

    def _delete(self) -> None:
        if active := self._active:
            labelling.delete_class(self._workbench.session, active)

    def _train(self) -> None:
        session, node, message = self._workbench.session, self._node, self.message
        say(message, "")
        self._workbench.run(
            "Train",
            lambda: labelling.training_requests(session, node) if node in session.graph else [],
            key=("train", node),
            refused=lambda failed, error: (
                say(message, str(error)) if isValid(message) else self._workbench.refused.emit(failed, error)
            ),
        )
