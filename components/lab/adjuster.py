"""An agent from a project's own file. It is changed in memory, and the file never is."""

from __future__ import annotations

from collections.abc import Sequence

from components.lab.subject import GraphVersion, Subject
from graphstep.common.findings import Edit, Reorder, Trouble
from graphstep.features.middleware.variants import variant_id, variant_of, without_faults
from graphstep.features.middleware.views import Listing
from graphstep.project.project import Project
from graphstep.worker.workspaces import workspace

FAULT_CHOICES = {
    "": "Works",
    "timeout 1": "Times out once",
    "timeout 2": "Times out twice",
    "timeout 3": "Times out three times",
    "timeout": "Always times out",
    "outage": "Is down",
}
"""Each is a kind of fault, and how often each call suffers it."""


class Adjuster(Subject):
    def __init__(self, project: Project, graph_id: str, place: str | None = None) -> None:
        variant = variant_of(graph_id)
        graph_id = without_faults(graph_id)
        self.faults = variant.faults
        self.project = project
        self.base = variant.base
        self._read(graph_id, variant.agent if place is None else place)
        self._earlier = [self.base] if self.is_changed else []

    @property
    def title(self) -> str:
        return self.base

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    @property
    def is_changed(self) -> bool:
        return self.reading.id != self.base

    @property
    def is_alone(self) -> bool:
        """Whether the changed agent has been taken out of its graph."""
        changed = variant_of(self.reading.id).agent
        return bool(changed) and all(agent.place != changed for agent in self.reading.agents)

    @property
    def fault_targets(self) -> list[str]:
        """The model, which has no name here, and the tools."""
        return ["", *self.reading.tools] if self.reading.agent else []

    def fault_of(self, target: str) -> str:
        found = (each for each in self.faults if (each.tool or "") == target)
        return next((f"{each.kind} {each.times or ''}".strip() for each in found), "")

    def set_fault(self, target: str, choice: str) -> None:
        if choice not in FAULT_CHOICES or target not in self.fault_targets:
            return
        kind, _, times = choice.partition(" ")
        fault = Trouble(
            "timeout" if kind == "timeout" else "outage",
            target or None,
            int(times) if times else None,
        )
        others = (each for each in self.faults if each.tool != fault.tool)
        faults = (*others, fault) if choice else tuple(others)
        # Loading it refuses a model or a tool that cannot be made to fail.
        workspace(self.project).graph(variant_id(self.reading.id, (), faults, self.reading.place))
        self.faults = faults

    def undo(self) -> None:
        if self._earlier:
            self._read(self._earlier.pop(), self.reading.place)

    def arrange(self, keys: Sequence[str]) -> None:
        self.apply([Reorder(tuple(keys))])

    def apply(self, edits: Sequence[Edit], place: str | None = None) -> None:
        before = self.reading.id
        place = self.reading.place if place is None else place
        self._read(variant_id(before, edits, agent=place), place)
        if self.reading.id != before:
            self._earlier.append(before)

    def listing(self) -> Listing:
        return self.layers.listing(self.reading.id, self.reading.place)

    def look_at(self, place: str | None) -> None:
        """Read the graph again, and turn to one of its agents."""
        if place != self.reading.place:
            self.faults = ()
        before = self.reading.id
        self._read(before, place)
        self.faults = tuple(each for each in self.faults if (each.tool or "") in self.fault_targets)
        if self.reading.id != before:  # The steps that led here were for another file.
            self._earlier = [self.base] if self.is_changed else []

    def _read(self, graph_id: str, place: str | None) -> None:
        if (variant := variant_of(graph_id)).edits:
            graph_id = self.layers.refit(graph_id)
            place = variant.agent if graph_id == self.base and not place else place
        self.reading = GraphVersion(self.project, workspace(self.project).graph(graph_id), place)
