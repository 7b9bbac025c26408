"""The main window: it lays the parts out and connects them."""

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QDockWidget, QMainWindow, QStackedWidget, QWidget

from phenomine.data.dataset import Dataset
from phenomine.data.result import Result
from phenomine.session.session import Session
from phenomine.session.store import Store
from phenomine.session.subset import subset_requests
from phenomine.steps.select import Select
from phenomine.ui import theme
from phenomine.ui.browser import Browser
from phenomine.ui.commands import Command, menus
from phenomine.ui.documents import Documents
from phenomine.ui.import_preview import ImportPreview
from phenomine.ui.outbox import Outbox
from phenomine.ui.session_files import SessionFiles
from phenomine.ui.status import StatusBar
from phenomine.ui.step_dock import StepDock
from phenomine.ui.welcome import Welcome
from phenomine.ui.widgets import column, show_message, tip, without_mnemonic
from phenomine.ui.workbench import Workbench
from phenomine.ui.workspace import Workspace


class MainWindow(QMainWindow):
    collector: object = None

    def __init__(self) -> None:
        super().__init__()
        bench = self.workbench = Workbench(Session(Store.durable()), self)
        self.outbox = Outbox(bench, self)
        self.sessions = SessionFiles(bench, self.outbox, self)
        self.documents = Documents(bench, self.sessions, self)
        self.browser, self.steps, self.workspace = Browser(bench), StepDock(bench), Workspace(bench)
        self.welcome, self.status = Welcome(self.documents), StatusBar(bench)
        self._may_close = False

        self._centre, holder = QStackedWidget(), QWidget()
        column(self.workspace, on=holder)
        self._centre.addWidget(self.welcome)
        self._centre.addWidget(holder)
        self.preview = ImportPreview(bench, self.steps)
        self._centre.addWidget(self.preview)
        self.setCentralWidget(self._centre)
        self.setStatusBar(self.status)
        self._docks = [
            self._dock("Data and results", self.browser, Qt.DockWidgetArea.LeftDockWidgetArea),
            self._dock("Analysis step", self.steps, Qt.DockWidgetArea.RightDockWidgetArea),
        ]
        self._commands: dict[QAction, Command] = {}
        self.commands: dict[str, QAction] = {}
        self._make_menus()
        self.setAcceptDrops(True)
        self.setWindowIcon(theme.icon("dna", theme.ACCENT))
        self.resize(QSize(1500, 900).boundedTo(self.screen().availableSize()))
        self.resizeDocks(self._docks, [265, 280], Qt.Orientation.Horizontal)

        self.browser.chosen.connect(self.workspace.open_page)
        self.browser.chosen.connect(self.preview.dismiss)
        self.preview.wanted_changed.connect(self._refresh)
        self.documents.current = lambda: self.browser.current
        self.workspace.current_changed.connect(self._follow_page)
        self.workspace.edit_requested.connect(self.edit_step)
        self.steps.wanted.connect(self._docks[1].show)
        self.documents.form_wanted.connect(self.steps.new_step)
        self.sessions.about_to_save.connect(self._keep_views)
        bench.told.connect(self.status.tell)
        bench.ran.connect(self._show_result)
        bench.steps_changed.connect(self._follow_page)
        bench.changed.connect(self._refresh)
        # Views change too often, and in too many ways, to be written at each change.
        self._kept_views: object = None
        self._view_timer = QTimer(self, interval=1000)
        self._view_timer.timeout.connect(self._keep_views)
        self._view_timer.start()
        self._refresh()

    def edit_step(self, id: str) -> None:
        self.steps.edit_step(self.workbench.session.graph[id])

    def delete_step(self, id: str) -> None:
        name = self.workbench.session.graph[id].name
        self.workbench.session.delete(id)
        self.status.tell(f'Deleted "{name}" and what came from it. Undo brings it back.')

    def close_tab(self) -> None:
        if page := self.workspace.current:
            self.workspace.close_page(page.id)

    def zoom(self, factor: float | None) -> None:
        if (page := self.workspace.current) and page.canvas:
            page.canvas.zoom(factor)

    def make_subset(self) -> None:
        session = self.workbench.session
        if (input := session.graph.default_input(Select, self.browser.current)) is None:
            show_message(self, "Open a matrix, or measured cells, to take the selection from.")
            return

        def run(result: Result) -> None:
            if isinstance(data := result.data, Dataset):
                self.workbench.run("New dataset", lambda: subset_requests(session, input, data))

        self.workbench.with_result(input, self, run)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()) or event.mimeData().hasText():
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.documents.open_dropped(event.mimeData())

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._may_close or not (self.workbench.session.modified or self.workbench.files.busy):
            self._view_timer.stop()
            self.workbench.close()
        else:
            event.ignore()
            self.sessions.after_saving(self.close_without_asking)

    def close_without_asking(self) -> None:
        self._may_close = True
        self.close()

    def _dock(self, title: str, widget: QWidget, area: Qt.DockWidgetArea) -> QDockWidget:
        dock = QDockWidget(title)
        dock.setFeatures(dock.DockWidgetFeature.DockWidgetClosable | dock.DockWidgetFeature.DockWidgetMovable)
        dock.setWidget(widget)
        self.addDockWidget(area, dock)
        return dock

    def _make_menus(self) -> None:
        toolbar = self.addToolBar("Toolbar")
        toolbar.setMovable(False)
        toolbar.setIconSize(QSize(18, 18))
        toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        for title, commands in menus(self).items():
            menu = self.menuBar().addMenu(title)
            for command in commands:
                if command is None:
                    menu.addSeparator()
                    continue
                action = self.commands[command.name] = QAction(self)
                self._commands[action] = command
                action.setShortcuts(QKeySequence.listFromString(command.keys))
                action.triggered.connect(lambda _=False, command=command: command.run())
                menu.addAction(action)
                if command.icon:
                    action.setIcon(theme.icon(command.icon))
                    toolbar.addAction(action)
                if command.for_step:
                    self.browser.addAction(action)
            if title == "&View":
                menu.addActions([dock.toggleViewAction() for dock in self._docks])

    def _show_result(self, id: str) -> None:
        self.workspace.open_page(id)
        if self.steps.panel is None and not self.steps.search.text():  # the user is not busy with the next step
            self.workspace.pages[id].setFocus()

    def _follow_page(self) -> None:
        page, graph = self.workspace.current, self.workbench.session.graph
        id = page.id if page and page.id in graph else next(reversed(list(graph)), None)
        self.browser.mark(id if page else None)
        self.steps.follow(id)
        self._refresh()

    def _refresh(self) -> None:
        session = self.workbench.session
        name = f"{session.name}{' •' if session.modified else ''} – " if session.graph else ""
        self.setWindowTitle(f"{name.replace('[*]', '[*][*]')}Phenomine")
        self._centre.setCurrentIndex(2 if self.preview.wanted else 1 if self.workspace.pages else 0)
        for action, command in self._commands.items():
            text = command.text if isinstance(command.text, str) else command.text()
            action.setText(without_mnemonic(text))
            action.setEnabled(bool(command.enabled()))
            if command.icon:
                action.setIconText(command.short or text.rstrip("…"))
                action.setToolTip(tip(f"{text} ({action.shortcut().toString()})"))

    def _keep_views(self) -> None:
        session = self.workbench.session
        views = (session, self.workspace.state(), session.selection)
        if views != self._kept_views:
            self._kept_views = views
            session.keep_views(views[1])
