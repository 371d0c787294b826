"""An agent from a project's own file. It is changed in memory, and the file never is."""

from __future__ import annotations

from collections.abc import Sequence

from components.lab.subject import GraphVersion, Subject
from graphstep.common.findings import Edit, Reorder
from graphstep.features.middleware.variants import variant_id, variant_of
from graphstep.project.project import Project
from graphstep.worker.workspaces import workspace


class Adjuster(Subject):
    def __init__(self, project: Project, graph_id: str, place: str | None = None) -> None:
        variant = variant_of(graph_id)
        self.project = project
        self.base = variant.base
        self._earlier = [] if graph_id == self.base else [self.base]
        self._read(graph_id, variant.agent if place is None else place)

    @property
    def title(self) -> str:
        return self.base

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    @property
    def is_alone(self) -> bool:
        """Whether the changed agent has been taken out of its graph."""
        changed = variant_of(self.reading.id).agent
        return bool(changed) and all(agent.place != changed for agent in self.reading.agents)

    def undo(self) -> None:
        if self._earlier:
            self._read(self._earlier.pop(), self.reading.place)

    def arrange(self, keys: Sequence[str]) -> None:
        self.apply([Reorder(tuple(keys))])

    def apply(self, edits: Sequence[Edit], place: str | None = None) -> None:
        before = self.reading.id
        place = self.reading.place if place is None else place
        self._read(variant_id(before, edits, agent=place), place)
        self._earlier.append(before)

    def source(self) -> str:
        return self.layers.listing(self.reading.id, self.reading.place)

    def look_at(self, place: str | None) -> None:
        """Read the graph again, and turn to one of its agents."""
        self._read(self.reading.id, place)

    def _read(self, graph_id: str, place: str | None) -> None:
        self.reading = GraphVersion(self.project, workspace(self.project).graph(graph_id), place)
