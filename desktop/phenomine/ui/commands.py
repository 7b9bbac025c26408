"""One table of commands, from which menus, keys, the toolbar and enablement all follow."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from phenomine import __version__
from phenomine.data.selection import Selection
from phenomine.steps.catalogue import CATALOGUE
from phenomine.steps.classifying.trained import MODEL_STEPS
from phenomine.steps.screening.sampled import finds_cells
from phenomine.ui import export
from phenomine.ui.data_export import DataExport
from phenomine.ui.labelling.files import LabelFiles
from phenomine.ui.widgets import show_message

if TYPE_CHECKING:
    from phenomine.ui.window import MainWindow

_ABOUT = f"""Phenomine {__version__}, under the BSD 3-Clause licence.

The leukaemia example is by Chiaretti et al. (2004), packaged by Xiaochun Li (Artistic-2.0). \
The fly images are from the Broad Institute's CellProfiler examples (BSD-3-Clause)."""


@dataclass(frozen=True)
class Command:
    name: str
    text: str | Callable[[], str]
    run: Callable[[], object]
    keys: str = ""  # alternatives are separated by "; "
    enabled: Callable[[], object] = lambda: True
    icon: str = ""  # a command with an icon is on the toolbar
    short: str = ""  # its text there, if not the menu's
    for_step: bool = False  # it acts on the current step, and is in the browser's menu too


def menus(window: MainWindow) -> dict[str, list[Command | None]]:
    """The commands by menu; None is a separator."""
    bench, documents, workspace = window.workbench, window.documents, window.workspace
    tables = DataExport(bench, workspace, window.outbox)
    exports = export.Exports(bench, workspace, window.outbox, window)
    label_files = LabelFiles(bench, window.outbox, window)

    def has_steps() -> bool:
        return bool(bench.session.graph)

    def undoing(verb: str, edits: str) -> Callable[[], str]:
        return lambda: " ".join([verb, *(edit.title for edit in getattr(bench.session, edits)[-1:])])

    def on_step(name: str, text: str, run: Callable[[str], object], keys: str) -> Command:
        return Command(
            name, text, lambda: run(window.browser.current or ""), keys, lambda: window.browser.current, for_step=True
        )

    def clear_selection() -> None:
        bench.session.selection = Selection()

    def labeller() -> Any:
        return workspace.current and workspace.current.labeller

    def has_cells() -> bool:
        graph, page = bench.session.graph, workspace.current
        return bool(page and page.id in graph and any(finds_cells(node.step) for node in graph.lineage(page.id)))

    def on_cells(name: str, text: str, run: Callable[[Any], object], keys: str = "") -> Command:
        def if_in_view() -> None:
            run(view) if (view := labeller()) else bench.told.emit("Show the cells' image or gallery first.")

        return Command(name, text, if_in_view, keys, has_cells)

    def class_command(number: int) -> Command:
        def text() -> str:
            return " ".join(["Label as", *(each.name for each in bench.session.classes[number - 1 : number])])

        def give() -> None:
            class_id = bench.session.classes[number - 1].id
            view.give_class(class_id) if (view := labeller()) else bench.activate_class(class_id)

        return Command(f"class-{number}", text, give, str(number), lambda: len(bench.session.classes) >= number)

    def selected() -> bool:
        return bool(bench.session.selection.keys)

    steps = [kind for kind in CATALOGUE.values() if kind.in_catalogue and kind.takes]
    return {
        "&File": [
            Command("new", "New session", window.sessions.new, "Ctrl+N"),
            Command("open-matrix", "Open a matrix…", documents.choose_matrix, "Ctrl+M", icon="table"),
            Command("paste", "Paste a table", documents.paste, "Ctrl+V"),
            Command("open-images", "Open images…", documents.choose_images, "Ctrl+I", icon="folder-image"),
            Command("open-crops", "Open single-cell crops…", partial(window.steps.new_step, CATALOGUE["read-crops"])),
            Command("open-screen", "Process a screen…", partial(window.steps.new_step, CATALOGUE["process-screen"])),
            Command(
                "open-cellprofiler",
                "Open CellProfiler output…",
                partial(window.steps.new_step, CATALOGUE["read-cellprofiler"]),
            ),
            Command("open-arrays", "Open scanned arrays…", partial(window.steps.new_step, CATALOGUE["read-arrays"])),
            Command("open-model", "Import a model…", documents.choose_model),
            Command("open", "Open a session…", documents.choose_session, "Ctrl+O", icon="folder-open-outline"),
            Command("relink", "Relink moved images…", documents.relink_images, "", has_steps),
            None,
            Command("save", "Save", window.sessions.save, "Ctrl+S", has_steps, "content-save-outline"),
            Command("save-as", "Save as…", window.sessions.save_as, "Ctrl+Shift+S", has_steps),
            None,
            Command("export-recipe", "Export recipe…", exports.recipe, "", has_steps),
            Command("export-script", "Export Python script…", exports.script, "", has_steps),
            Command("export-report", "Export report…", exports.report, "", has_steps),
            Command("export-table", "Export table…", tables.table, "", lambda: workspace.current),
            Command("copy-table", "Copy table", tables.copy_table, "Ctrl+Shift+C", lambda: workspace.current),
            Command("export-dataset", "Export dataset…", tables.dataset, "", lambda: workspace.current),
            Command("export-clustering", "Export clustering…", tables.clustering, "", lambda: workspace.current),
            Command(
                "export-figure",
                "Export figure…",
                exports.figure,
                "",
                lambda: workspace.current,
            ),
            Command(
                "export-model",
                "Export model…",
                lambda: exports.model(window.browser.current or ""),
                "",
                lambda: window.browser.current and bench.session.graph[window.browser.current].step.use in MODEL_STEPS,
            ),
            None,
            Command("quit", "Quit", window.close, "Ctrl+Q"),
        ],
        "&Edit": [
            Command(
                "undo",
                undoing("Undo", "done"),
                lambda: bench.session.undo(),
                "Ctrl+Z",
                lambda: bench.session.done,
                "undo",
                "Undo",
            ),
            Command(
                "redo",
                undoing("Redo", "undone"),
                lambda: bench.session.redo(),
                "Ctrl+Shift+Z; Ctrl+Y",
                lambda: bench.session.undone,
                "redo",
                "Redo",
            ),
            None,
            on_step("edit", "Edit step", window.edit_step, "Ctrl+E"),
            on_step("rerun", "Rerun step", bench.rerun, "Ctrl+R"),
            on_step("rename", "Rename step", lambda _: window.browser.start_renaming(), "F2"),
            on_step("delete", "Delete step", window.delete_step, "Ctrl+Del"),
            None,
            Command(
                "subset",
                "New dataset from selection",
                window.make_subset,
                "Ctrl+D",
                selected,
                "selection-drag",
                "Dataset from selection",
            ),
            Command("deselect", "Clear selection", clear_selection, "Esc", selected),
        ],
        "&Analyze": [
            Command("find-step", "Find a step…", window.steps.find_step, "Ctrl+K"),
            Command(
                "rerun-stale",
                "Rerun what is out of date",
                bench.rerun_stale,
                "F5",
                lambda: bench.session.graph.stale(),
                "refresh",
                "Rerun outdated",
            ),
            None,
            *(
                Command(kind.use, f"{kind.title}…", partial(window.steps.new_step, kind), "", has_steps)
                for kind in steps
            ),
        ],
        "&Label": [
            Command("class-0", "Select cells instead of labelling", partial(bench.activate_class, None), "0"),
            None,
            *map(class_command, range(1, 10)),
            on_cells("unlabel", "Remove the label", lambda view: view.remove_labels(), "Del; Backspace"),
            None,
            on_cells("accept", "Accept this page of predictions", lambda view: view.accept_page(), "A"),
            on_cells("similar", "Find similar cells", lambda view: view.find_similar(), "S"),
            None,
            Command("import-labels", "Import labels…", label_files.import_labels, "", has_steps),
            Command("export-labels", "Export labels…", label_files.export_labels, "", lambda: bench.session.labels),
            on_cells("export-masks", "Export masks…", lambda view: label_files.export_masks(view.coach)),
            on_cells("export-crops", "Export crops by class…", lambda view: label_files.export_crops(view.coach)),
        ],
        "&View": [
            Command(
                "beside",
                "Move tab to the other side",
                workspace.move_aside,
                "Ctrl+B",
                lambda: len(workspace.pages) > 1,
                "view-split-vertical",
                "Side by side",
            ),
            Command("close-tab", "Close tab", window.close_tab, "Ctrl+W", lambda: workspace.current),
            None,
            Command("zoom-in", "Zoom in", partial(window.zoom, 0.5), "Ctrl++; Ctrl+=", lambda: workspace.current),
            Command("zoom-out", "Zoom out", partial(window.zoom, 2), "Ctrl+-", lambda: workspace.current),
            Command("fit", "Show all", partial(window.zoom, None), "Ctrl+0", lambda: workspace.current),
            None,
        ],
        "&Help": [Command("about", "About Phenomine", lambda: show_message(window, _ABOUT, is_problem=False))],
    }
