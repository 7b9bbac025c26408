"""A journey's checklist, above the step's form. It runs what needs no answer, and opens a short form for the rest."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem

from phenomine.data.result import Data
from phenomine.session.itinerary import Itinerary
from phenomine.steps.journeys import Delivery, Journey, Leg
from phenomine.ui import theme
from phenomine.ui.step_dock import StepDock
from phenomine.ui.widgets import button, column, label, named, row, say, tool_button, with_role
from phenomine.ui.workbench import Workbench


class Guide(QFrame):
    page_wanted = Signal(str)
    command_wanted = Signal(str)

    def __init__(self, workbench: Workbench, dock: StepDock) -> None:
        super().__init__()
        with_role(self, "guide")
        self._workbench, self._dock = workbench, dock
        self._delivering: str | None = None
        self.title, self.advice = label(role="heading"), label()
        self.close_button = tool_button("Leave the guide", theme.icon("close"))
        self.close_button.clicked.connect(self.leave)
        self.parts = with_role(named(QListWidget(), "Parts of the journey"), "checklist")
        self.parts.setIconSize(QSize(16, 16))
        self.parts.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.parts.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.parts.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.parts.itemClicked.connect(self._visit)
        self.parts.itemActivated.connect(self._visit)
        self.go_button, self.skip_button = button("", self.go_on, "primary"), button("Skip", self._skip)
        self.example_button = button("Use the example data", self._use_example)
        heading, buttons = (
            row(self.title, self.close_button),
            row(self.go_button, self.example_button, self.skip_button),
        )
        heading.setStretch(0, 1)
        buttons.setStretch(0, 1)
        column(heading, self.parts, self.advice, buttons, margin=8, spacing=4, on=self)
        for signal in (workbench.steps_changed, workbench.steps.changed, dock.panel_changed):
            signal.connect(self.refresh)
        workbench.ran.connect(self._on_ran)
        self.setFocusProxy(self.parts)
        self.hide()

    @property
    def itinerary(self) -> Itinerary | None:
        return Itinerary.of(self._workbench.journey, self._workbench.session.graph)

    def start(self, journey: Journey) -> None:
        self._note(name=journey.name)
        self.go_on()

    def leave(self) -> None:
        self._workbench.journey = {}
        self.refresh()

    def go_on(self) -> None:
        self._begin(unasked=False)

    def on_written(self) -> None:
        if (way := self.itinerary) and way.current and way.current.name == self._delivering:
            self._pass(way.current)

    def refresh(self) -> None:
        self.setVisible((way := self.itinerary) is not None)
        if way is None:
            return
        part, state, panel = way.current, self._workbench.journey, self._dock.panel
        self.title.setText(way.journey.title)
        self._fill(way)
        say(self.advice, part.advice if part else "That is all. Any step can still be edited, and more can be added.")
        in_form = isinstance(part, Leg) and panel is not None and panel.kind is part.kind
        by_hand = isinstance(part, Leg) and part.by_hand
        self.go_button.setText("Show the cells" if by_hand else part.title if part else "Close the guide")
        self.go_button.setVisible(not in_form)
        self.skip_button.setVisible(part is not None and way.can_skip(part))
        has_example = isinstance(part, Leg) and part.example is not None and not way.nodes
        self.example_button.setVisible(in_form and has_example and not state.get("example"))
        for each in (self.go_button, self.skip_button):
            each.setEnabled(not self._workbench.steps.busy)

    def recolor(self) -> None:
        self.close_button.setIcon(theme.icon("close"))
        self.refresh()

    def _fill(self, way: Itinerary) -> None:
        # Rows are reused, since this also runs in the middle of a click on one.
        while self.parts.count() > len(way.journey.parts):
            self.parts.takeItem(0)
        passed = self._workbench.journey.get("passed", ())
        for number, part in enumerate(way.journey.parts):
            if part is way.current:
                icon, state = theme.icon("arrow-right-circle", theme.CARD_ICON), "next"
            elif part.name in way.nodes or (part.name in passed and part.name in self._workbench.journey["written"]):
                icon, state = theme.icon("check-circle", "#009e73"), "done"
            else:
                icon, state = (
                    (theme.icon("minus-circle-outline"), "skipped")
                    if part.name in passed
                    else (theme.icon("circle-outline"), "to do")
                )
            item = self.parts.item(number) or QListWidgetItem(self.parts)
            item.setText(part.title)
            item.setIcon(icon)
            item.setData(Qt.ItemDataRole.AccessibleDescriptionRole, state)
            font = self.font()
            font.setBold(part is way.current)
            item.setFont(font)
        self.parts.setFixedHeight(self.parts.sizeHintForRow(0) * self.parts.count() + 2)

    def _note(self, **changes: Any) -> None:
        self._workbench.journey = {"passed": (), "written": (), **self._workbench.journey, **changes}
        self.refresh()

    def _pass(self, part: Leg | Delivery, *, skipped: bool = False) -> None:
        state, self._delivering = self._workbench.journey, None
        self._note(passed=(*state["passed"], part.name), written=(*state["written"], *[part.name] * (not skipped)))

    def _skip(self) -> None:
        if (way := self.itinerary) and way.current:
            self._dock.show_catalogue()
            self._pass(way.current, skipped=True)
            self._begin(unasked=True)

    def _use_example(self) -> None:
        self._note(example=True)
        self.go_on()

    def _visit(self, item: QListWidgetItem) -> None:
        if way := self.itinerary:
            part = way.journey.parts[self.parts.row(item)]
            if part is way.current and not self._workbench.steps.busy:
                self.go_on()
            elif part.name in way.nodes:
                self.page_wanted.emit(way.nodes[part.name].id)

    def _on_ran(self, id: str) -> None:
        if (way := self.itinerary) and way.latest and way.latest.id == id:
            # Not at once: the dock is still putting away the form that was run.
            QTimer.singleShot(0, self, lambda: self._begin(unasked=True))

    def _begin(self, *, unasked: bool) -> None:
        """If `unasked`, nothing happens that would take a finding off the screen, or open a dialog."""
        if (way := self.itinerary) is None:
            return
        part = way.current
        if isinstance(part, Leg):
            if not (unasked and way.latest and way.latest.step.is_analysis and not part.asks):
                self._with_input(way.input_for(part), lambda data: self._take(way, part, data, unasked=unasked))
                return
        elif not unasked and part is None:
            self.leave()
        elif not unasked and part and part.shows in way.nodes:
            self._deliver(part, way.nodes[part.shows].id)
        if unasked:
            self.go_button.setFocus()

    def _with_input(self, input: str | None, use: Callable[[Data | None], object]) -> None:
        self._workbench.with_result(input, self, lambda result: use(result.data)) if input else use(None)

    def _take(self, way: Itinerary, leg: Leg, data: Data | None, *, unasked: bool) -> None:
        session, input = self._workbench.session, way.input_for(leg)
        if session.graph.keys() != way.graph.keys():  # changed while the input was read
            return
        if leg.by_hand and input:
            self.page_wanted.emit(input)
            return
        values = way.values_for(leg)
        is_example = leg.example is not None and bool(self._workbench.journey.get("example"))
        values |= leg.example(data) if leg.example and is_example else {}
        guesses = leg.kind.suggest(data, [node.step for node in session.graph.lineage(input)]) | values
        is_answered = (leg.trusts_suggestions and all(map(guesses.get, leg.asks))) or (is_example and not way.nodes)
        if leg.asks and not is_answered:
            self._dock.new_step(leg.kind, values, input=input, asks=leg.asks)
        else:
            step = leg.kind.create(guesses)
            self._workbench.run(step.title, lambda: [session.request(step, input)], key=leg.name)

    def _deliver(self, part: Delivery, id: str) -> None:
        def when_drawn() -> None:
            if self._workbench.views.waiting:
                self._workbench.later(self, when_drawn)
            else:
                QTimer.singleShot(0, self, lambda: self.command_wanted.emit(part.command))

        self._delivering = part.name
        self.page_wanted.emit(id)
        self._workbench.later(self, when_drawn)
