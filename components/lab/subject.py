"""The agent that the lab is about, whether a stack or a project's own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from graphstep import views
from graphstep.common.findings import Check, Edit, Trouble
from graphstep.features.middleware.api import Layers
from graphstep.features.middleware.variants import variant_id, variant_of
from graphstep.features.middleware.views import AgentView, Estimate
from graphstep.project.project import Project
from graphstep.worker.workspaces import workspace


class GraphVersion:
    """What the worker says of one version of a graph."""

    def __init__(self, project: Project, graph: views.GraphView, place: str | None = None) -> None:
        self.graph = graph
        self.id = graph.card.id
        self._layers = workspace(project).service(Layers)
        self.agents = self._layers.agents(self.id)
        fitting = (a for a in self.agents if (a.layers if place is None else a.place == place))
        self.agent: AgentView | None = next(fitting, self.agents[0] if self.agents else None)
        self.place = self.agent.place if self.agent else None
        self._checks: tuple[Check, ...] | None = None

    @property
    def tools(self) -> tuple[str, ...]:
        return self.agent.tools if self.agent else ()

    def checks(self) -> tuple[Check, ...]:
        if self._checks is None:
            self._checks = self._layers.checks(self.id)
        return self._checks

    def estimate(self) -> Estimate:
        """Asked for anew each time: whether its runs are real must never be out of date."""
        return self._layers.estimate(self.id, self.place)


class Subject(ABC):
    project: Project
    reading: GraphVersion
    """What the worker says of the last version that could be built."""
    faults: tuple[Trouble, ...] = ()
    """Those that are added to each run. A stack has its own among its settings."""

    @property
    def running_id(self) -> str:
        """The graph that Start runs."""
        if not self.faults:
            return self.reading.id
        return variant_id(self.reading.id, faults=self.faults, agent=self.reading.place)

    @property
    def layers(self) -> Layers:
        return workspace(self.project).service(Layers)

    @property
    def behaviour(self) -> object:
        """Equal for two versions that run alike, whatever they are called."""
        return self.reading.id, self.reading.agent

    def is_akin(self, graph_id: str) -> bool:
        """Whether a run of that graph belongs beside this subject."""
        return variant_of(graph_id).base == variant_of(self.reading.id).base

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def can_undo(self) -> bool: ...

    @abstractmethod
    def undo(self) -> None: ...

    @abstractmethod
    def arrange(self, keys: Sequence[str]) -> None:
        """Put the rows of the list in the order of these keys."""

    @abstractmethod
    def apply(self, edits: Sequence[Edit], place: str | None = None) -> None: ...
