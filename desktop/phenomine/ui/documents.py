"""Opening, saving and recovering sessions, and bringing files into them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count, islice
from pathlib import Path

from PySide6.QtCore import QMimeData, QObject, QSettings, QTimer, Signal
from PySide6.QtWidgets import QApplication, QFileDialog, QWidget

from phenomine.data.dataset import Dataset
from phenomine.data.wording import listed
from phenomine.formats.files import data_folder, suffix_of
from phenomine.formats.image_file import SUFFIXES as IMAGE_SUFFIXES
from phenomine.formats.matrix_file import matrix_files_in
from phenomine.formats.tsv import write_pieces
from phenomine.formats.two_colour import SUFFIXES as SCAN_SUFFIXES
from phenomine.session.graph import Node
from phenomine.session.incoming import Incoming, sort_tables
from phenomine.session.outputs import make_folder
from phenomine.session.recipe import read_recipe
from phenomine.session.relink import relinked
from phenomine.session.session import Session
from phenomine.session.snapshot import SUFFIX, ChangedElsewhere
from phenomine.session.store import Address, Store, UnsavedWork, unsaved_work
from phenomine.steps.annotate_samples import AnnotateSamples
from phenomine.steps.classifying.model_file import SUFFIX as MODEL_SUFFIX
from phenomine.steps.read_arrays import ReadArrays
from phenomine.steps.read_images import ReadImages
from phenomine.steps.read_matrix import ReadMatrix
from phenomine.steps.read_model import ReadModel
from phenomine.steps.step import Step
from phenomine.ui.editors import TABLE_FILES
from phenomine.ui.widgets import ask, show_message
from phenomine.ui.workbench import Workbench
from phenomine.ui.workers import Task, Work
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.progress import Progress

_SESSION_FILES = f"Phenomine sessions (*{SUFFIX})"


def _settings() -> QSettings:
    return QSettings(str(data_folder() / "settings.ini"), QSettings.Format.IniFormat)


def recent_sessions() -> list[Path]:
    return [Path(line) for line in str(_settings().value("recent", "")).splitlines() if Path(line).is_file()]


class Documents(QObject):
    form_wanted = Signal(object, object)  # a kind of step, and values for its form
    about_to_save = Signal()
    told = Signal(str)

    def __init__(self, workbench: Workbench, window: QWidget) -> None:
        super().__init__(window)
        self._workbench, self._window = workbench, window
        self.current: Callable[[], str | None] = lambda: None  # the step that the user is looking at
        workbench.replaced.connect(self._absorb)

    def start(self, files: Sequence[Path]) -> None:
        self.open_paths(files)
        self._offer(unsaved_work())

    def open_paths(self, paths: Sequence[Path]) -> None:
        """Open what was dropped, or named on the command line."""
        self._open(paths, ask_first=False)

    def _open(self, paths: Sequence[Path], *, ask_first: bool) -> None:
        if sessions := [path for path in paths if path.suffix.lower() == SUFFIX]:
            self.after_saving(lambda: self._open_session(sessions[0]))
            return
        if len(paths) == 1 and _is_scan(paths[0]):  # its folder may hold arrays of other designs
            self._read(ReadArrays.create({"path": paths[0]}))
            return
        folders, tables = dict[Path, None](), []
        for path in paths:
            if path.is_dir() and _holds_only_tables(path):
                tables += matrix_files_in(path)
            elif path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES or _is_scan(path) or _is_layout(path):
                folders[path if path.is_dir() else path.parent] = None
            elif path.suffix.lower() == MODEL_SUFFIX:
                self._read(ReadModel.create({"path": path}))
            elif path.suffix.lower() == ".toml":
                self._run_recipe(path)
            else:
                tables.append(path)
        for folder in folders:
            if _holds_scans(folder):
                # A lone table beside the arrays is their targets sheet.
                self._read(ReadArrays.create({"path": folder, "targets": tables.pop() if len(tables) == 1 else None}))
            else:
                self._read(ReadImages.create({"path": folder}))
        if tables:
            self._open_tables(tables, ask_first=ask_first)

    def open_dropped(self, content: QMimeData) -> None:
        """Files, or the text of a table, which is first written to a file so that a step can name it."""
        if paths := [Path(url.toLocalFile()) for url in content.urls() if url.isLocalFile()]:
            self.open_paths(paths)
        elif "\n" in (text := content.text()).strip():
            names = (f"Pasted table {number}.txt" for number in count(1))
            path = next(path for name in names if not (path := data_folder() / "pasted" / name).exists())

            def write(_: object) -> None:
                make_folder(path.parent)
                write_pieces(path, [text.encode(errors="replace")])

            task = Task("Pasting", lambda: write, lambda _: self._open_tables([path], ask_first=True), self._complain)
            self._workbench.files.submit(task)
        else:
            self.told.emit("There is no table or file to paste. Copy the cells with their headings first.")

    def paste(self) -> None:
        self.open_dropped(QApplication.clipboard().mimeData() or QMimeData())

    def choose_matrix(self) -> None:
        title = "Open one or more matrices (select the sample sheet too, if you like)"
        paths = [Path(name) for name in QFileDialog.getOpenFileNames(self._window, title, self.folder, TABLE_FILES)[0]]
        self._remember_folder(paths)
        self._open(paths, ask_first=True)

    def choose_images(self) -> None:
        self._open_chosen(QFileDialog.getExistingDirectory(self._window, "Open a folder of images", self.folder))

    def choose_session(self) -> None:
        kinds = f"Sessions and recipes (*{SUFFIX} *.toml)"
        self._open_chosen(QFileDialog.getOpenFileName(self._window, "Open a session", self.folder, kinds)[0])

    def choose_model(self) -> None:
        kinds = f"Models (*{MODEL_SUFFIX})"
        self._open_chosen(QFileDialog.getOpenFileName(self._window, "Import a model", self.folder, kinds)[0])

    def relink_images(self) -> None:
        session, title = self._workbench.session, "Where are the images now?"
        if folder := QFileDialog.getExistingDirectory(self._window, title, self.folder):

            def prepare() -> Work:
                return partial(relinked, session.graph, session.store.results, Path(folder))

            def done(changes: Mapping[Address, Node]) -> None:
                session.edit("Relink images", {at: node for at, node in changes.items() if node.id in session.graph})

            self._workbench.steps.submit(Task("Relinking images", prepare, done, self._complain))

    def export(self, name: str, suffix: str, kind: str, write: Callable[[Path], object]) -> None:
        """Ask for a file, and call `write` with it on a worker."""
        self.choose_export(name, suffix, kind, lambda path: self.write_export(path, write))

    def choose_export(self, name: str, suffix: str, kind: str, use: Callable[[Path], object]) -> None:
        self._choose_target(f"Export: {kind}", name, suffix, f"{kind} (*{suffix})", use)

    def write_export(self, path: Path, write: Callable[[Path], object]) -> None:
        self._write("Exporting", path, lambda: lambda _: write(path))

    def export_as(self, title: str, name: str, writers: Mapping[tuple[str, str], Callable[[Path], object]]) -> None:
        """Like `export`, with a writer for each kind and ending that the user may choose."""

        def start(path: Path, kind: tuple[str, str]) -> None:
            self._write("Exporting", path, lambda: lambda _: writers[kind](path))

        self._choose_kind(title, name, {f"{kind} (*{suffix})": (kind, suffix) for kind, suffix in writers}, start)

    def _choose_target(self, title: str, name: str, suffix: str, kinds: str, use: Callable[[Path], object]) -> None:
        """Ask where to write a file."""
        self._choose_kind(title, name, {kinds: ("", suffix)}, lambda path, _: use(path))

    def _choose_kind(
        self,
        title: str,
        name: str,
        filters: Mapping[str, tuple[str, str]],
        use: Callable[[Path, tuple[str, str]], object],
    ) -> None:
        """An ending that is typed decides the kind; otherwise the dialog's filter does, and gives the ending."""
        kinds = list(filters.values())
        stem = "".join(c if c.isalnum() or c in " -_," else "-" for c in name)
        suggestion = Path(self.folder) / (stem + (kinds[0][1] if len(kinds) == 1 else ""))
        chosen, picked = QFileDialog.getSaveFileName(self._window, title, str(suggestion), ";;".join(filters))
        if not chosen:
            return
        kinds.insert(0, filters.get(picked, kinds[0]))
        kind = next((kind for kind in kinds if chosen.lower().endswith(kind[1])), kinds[0])
        path = Path(chosen if chosen.lower().endswith(kind[1]) else chosen + kind[1])
        self._remember_folder([path])
        # The dialog asked only about the name that was typed.
        written = [path, *(path.with_suffix(tree) for tree in (".gtr", ".atr") if kind[1] == ".cdt")]
        taken = [each.name for each in written if each.exists()]
        if taken and not (path == Path(chosen) and path.exists()):
            text = f"{listed(taken)} already {'exists' if len(taken) == 1 else 'exist'}."
            ask(self._window, "Replace file", text, {"Replace": lambda: use(path, kind)})
        else:
            use(path, kind)

    @property
    def folder(self) -> str:
        return str(_settings().value("folder", str(Path.home())))

    def new_session(self) -> None:
        self.after_saving(lambda: self._workbench.replace_session(Session(Store.durable())))

    def save(self, then: Callable[[], object] = lambda: None) -> None:
        if path := self._workbench.session.path:
            self._save_to(path, then)
        else:
            self.save_as(then)

    def save_as(self, then: Callable[[], object] = lambda: None) -> None:
        name = self._workbench.session.name
        self._choose_target("Save the session", name, SUFFIX, _SESSION_FILES, lambda path: self._save_to(path, then))

    def after_saving(self, leave: Callable[[], object]) -> None:
        """Do something that ends the session, once the user has saved it or let it go."""
        session = self._workbench.session
        if self._workbench.files.busy:
            self._workbench.files.submit(Task("Saving", lambda: lambda _: None, lambda _: self._later(leave)))
        elif session.modified:
            answers = {"Save": lambda: self.save(lambda: self._later(leave)), "Don't save": leave}
            ask(self._window, "Unsaved work", f'Save the changes to "{session.name}"?', answers)
        else:
            leave()

    def _write(
        self, title: str, path: Path, prepare: Callable[[], Work], done: Callable[..., object] | None = None
    ) -> None:
        """Write a file on a worker, and say how it went."""

        def finish(outcome: object) -> None:
            if done:
                done(outcome)
            self.told.emit(f"Saved {path}")

        self._workbench.files.submit(Task(title, prepare, finish, self._complain))

    def _later(self, leave: Callable[[], object]) -> None:
        # Asked again once the lane is free: the user may have edited while the file was written.
        QTimer.singleShot(0, self, lambda: self.after_saving(leave))

    def _save_to(self, path: Path, then: Callable[[], object]) -> None:
        def prepare() -> Work:
            self.about_to_save.emit()
            return self._workbench.session.saver(path)

        def saved(mark_saved: Callable[[], None]) -> None:
            mark_saved()
            self._remember_session(path)
            then()

        self._write("Saving", path, prepare, saved)

    def _open_session(self, path: Path) -> None:
        before = self._workbench.session.done[-1:]

        def opened(session: Session) -> None:
            self._remember_session(path)
            if self._workbench.session.done[-1:] == before:
                self._workbench.replace_session(session)
            else:  # edited while the file was read
                self._later(lambda: self._workbench.replace_session(session))

        def prepare() -> Work:
            return lambda _: Session.open(path, Store.durable(), absorb=False)

        self._workbench.files.submit(Task(f"Opening {path.name}", prepare, opened, self._complain, key="open"))

    def _offer(self, found: list[UnsavedWork]) -> None:
        if not found:
            return
        work, *others = found

        def recover() -> None:
            self.after_saving(lambda: self._workbench.replace_session(Session(Store(work.folder))))

        def discard() -> None:
            work.discard()
            self._offer(others)

        text = f'Phenomine stopped before "{work.name}" was saved. Recover it as it was on {work.when:%d %B at %H:%M}?'
        ask(self._window, "Unsaved work", text, {"Recover": recover, "Discard": discard}, "Ask me next time")

    def _open_chosen(self, name: str) -> None:
        if name:
            self._remember_folder([Path(name)])
            self.open_paths([Path(name)])

    def _open_tables(self, paths: Sequence[Path], *, ask_first: bool) -> None:
        """Tables that describe the open data, and any if `ask_first`, go to a form. Others are read at once."""
        bench = self._workbench

        def prepare() -> Work:
            graph, results = bench.session.graph, bench.session.store.results
            source = graph.default_input(AnnotateSamples, self.current() or next(reversed(list(graph)), None))
            stored = graph[source].result if source else None

            def work(progress: Progress) -> Incoming:
                data = results.get(stored).data if stored else None
                return sort_tables(paths, data if isinstance(data, Dataset) else None, progress)

            return work

        def done(incoming: Incoming) -> None:
            if ask_first or incoming.kind is not ReadMatrix:
                self.form_wanted.emit(incoming.kind, incoming.values)
            else:
                self._read(incoming.kind.create(incoming.values))

        bench.steps.submit(Task("Looking at the files", prepare, done, self._complain))

    def _read(self, step: Step) -> None:
        self._workbench.run(step.title, lambda: [self._workbench.session.request(step)])

    def _run_recipe(self, path: Path) -> None:
        self._workbench.run("Open", lambda: read_recipe(path, self._workbench.session.graph).nodes, key=path)

    def _absorb(self) -> None:
        """Copy a session's bulk into the working copy, once its first view has been prepared."""
        bench, results = self._workbench, self._workbench.session.store.results
        if results.source and bench.views.busy:
            QTimer.singleShot(50, self, self._absorb)
        elif results.source:
            bench.copying.submit(Task("Copying", lambda: results.absorb, lambda _: None, self._complain))

    def _complain(self, error: Exception) -> None:
        if isinstance(error, ChangedElsewhere):
            ask(self._window, "Changed elsewhere", str(error), {"Save as…": self.save_as})
            return
        if not isinstance(error, InputError):
            raise error
        show_message(self._window, str(error))

    def _remember_folder(self, paths: Sequence[Path]) -> None:
        if paths:
            _settings().setValue("folder", str(paths[0].parent))

    def _remember_session(self, path: Path) -> None:
        paths = list(dict.fromkeys([path.absolute(), *recent_sessions()]))[:8]
        _settings().setValue("recent", "\n".join(map(str, paths)))


def _is_scan(path: Path) -> bool:
    return suffix_of(path) in SCAN_SUFFIXES


def _holds_scans(folder: Path) -> bool:
    return any(map(_is_scan, folder.glob("*")))


def _is_layout(path: Path) -> bool:
    return path.suffix.lower() == ".gal" and _holds_scans(path.parent)


def _holds_only_tables(folder: Path) -> bool:
    inside = (path for depth in ("*", "*/*", "*/*/*") for path in islice(folder.glob(depth), 2000))
    has_others = any(path.suffix.lower() in IMAGE_SUFFIXES or _is_scan(path) for path in inside)
    return not has_others and bool(matrix_files_in(folder))
