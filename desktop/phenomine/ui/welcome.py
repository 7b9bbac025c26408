"""What the window shows while nothing is open."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QPushButton, QWidget

from phenomine.ui import theme
from phenomine.ui.documents import Documents
from phenomine.ui.settings import recent_sessions
from phenomine.ui.widgets import button, column, label, named, row, tip
from phenomine_resources import EXAMPLES


class Welcome(QWidget):
    def __init__(self, documents: Documents) -> None:
        super().__init__()
        self.setAutoFillBackground(True)
        self.setBackgroundRole(self.palette().ColorRole.Base)
        self.examples = {
            name: _card(icon, title, detail, partial(documents.open_paths, [EXAMPLES[name]]))
            for name, icon, title, detail in (
                ("leukaemia", "dna", "Leukaemia", "12,625 genes in 128 patients.\nFind and predict their subtypes."),
                ("fly", "microscope", "Fly cells", "Three microscope images.\nLabel a few cells, classify all."),
            )
        }
        own = (
            _card("table", "Open a matrix", "CSV, Excel, GCT,\nGEO and more", documents.choose_matrix),
            _card("folder-image", "Open images", "A folder of TIFF\nor PNG files", documents.choose_images),
            _card("folder-open-outline", "Open a session", "Go on where\nyou left off", documents.choose_session),
        )
        self.recent = named(QListWidget(), "Recent sessions")
        self.recent.setFrameShape(QListWidget.Shape.NoFrame)
        self.recent.setFixedHeight(130)
        self.recent.itemClicked.connect(self.recent.itemActivated)
        self.recent.itemActivated.connect(lambda item: documents.open_paths([item.data(Qt.ItemDataRole.UserRole)]))
        self._recent_heading = label("Recent sessions", "heading")
        page = QWidget(maximumWidth=720)
        column(
            column(
                label("Phenomine", "title"), label("Explore gene expression and classify cells.", "muted"), spacing=0
            ),
            column(
                label("Your data", "heading"),
                row(*own),
                label("You can also drop files on this window, or paste a table.", "muted"),
            ),
            column(label("Examples", "heading"), row(*self.examples.values())),
            column(self._recent_heading, self.recent),
            spacing=22,
            on=page,
        )
        centred = row(None, page, None)
        centred.setStretch(1, 100)
        column(None, centred, None, margin=16, on=self)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.recent.clear()
        for path in recent_sessions():
            item = QListWidgetItem(theme.icon("file-outline"), f"{path.stem}   ({path.parent})", self.recent)
            item.setData(Qt.ItemDataRole.UserRole, path)
            item.setToolTip(tip(str(path)))
        for widget in (self._recent_heading, self.recent):
            widget.setVisible(self.recent.count() > 0)


def _card(icon: str, title: str, detail: str, action: Callable[[], object]) -> QPushButton:
    card, picture = button("", action, "card"), label()
    picture.setPixmap(theme.icon(icon, theme.ACCENT).pixmap(QSize(36, 36)))
    words = column(None, label(title, "heading", wrap=False), label(detail, "muted", wrap=False), None, spacing=2)
    card.setMinimumSize(row(picture, words, None, margin=12, spacing=10, on=card).sizeHint())
    card.setAccessibleName(title)
    return card
