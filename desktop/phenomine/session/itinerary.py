"""How far a session has come on a journey. It is read off the graph, so it follows Undo and steps made elsewhere."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from phenomine.session.graph import Graph, Node
from phenomine.steps.journeys import JOURNEYS, Delivery, Journey, Leg
from phenomine.steps.step import Step


@dataclass(frozen=True)
class Itinerary:
    journey: Journey
    graph: Graph
    nodes: Mapping[str, Node]  # of the legs that are done
    current: Leg | Delivery | None  # None at the end

    @classmethod
    def of(cls, state: Mapping[str, Any], graph: Graph) -> Itinerary | None:
        """`state` holds the journey's "name", and as "passed" the parts that were skipped or delivered."""
        if (journey := JOURNEYS.get(state.get("name", ""))) is None:
            return None
        nodes, last = dict[str, Node](), 0
        for part in journey.parts:
            made = (n for n in graph.values() if isinstance(part, Leg) and type(n.step) is part.kind and n.order > last)
            if node := next(made, None):
                nodes[part.name], last = node, node.order
            elif part.name not in state.get("passed", ()):
                return cls(journey, graph, nodes, part)
        return cls(journey, graph, nodes, None)

    @property
    def latest(self) -> Node | None:
        return next(reversed(list(self.nodes.values())), None)

    def can_skip(self, part: Leg | Delivery) -> bool:
        """Whether the later parts can do without it."""
        if isinstance(part, Delivery):
            return True
        named = {getattr(other, role, None) for other in self.journey.parts for role in ("input", "model", "shows")}
        return part.name not in named and part.kind.takes is not None and part.kind.gives in (None, part.kind.takes)

    def input_for(self, leg: Leg) -> str | None:
        if leg.input in self.nodes:
            return self.nodes[leg.input].id
        return self.graph.default_input(leg.kind, self.latest.id if self.latest else None)

    def values_for(self, leg: Leg) -> dict[str, Any]:
        values = shared_settings(self.nodes[leg.like].step, leg.kind) if leg.like in self.nodes else {}
        return values | dict(leg.values) | ({"model": self.nodes[leg.model].id} if leg.model in self.nodes else {})


def shared_settings(step: Step, kind: type[Step]) -> dict[str, Any]:
    return {name: value for name, value in step if name in kind.model_fields}
