"""A thread's graph invocations and supersteps, under the names and keys that the engine uses."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from langgraph.pregel import Pregel
from langgraph.types import Send

from graphstep.compat.stock_tasks import Task, is_state_key, triggered_node
from graphstep.compat.stock_values import TASKS
from graphstep.engine.stack import task_key
from graphstep.features.threads.states import shown
from graphstep.features.threads.thread import Callers, Point
from graphstep.storage.events import Nesting, Outcome, Step
from graphstep.views import END


@dataclass(frozen=True)
class Frame:
    key: str
    graph: Pregel[Any] | None
    path: str = ""
    nesting: Nesting = field(default_factory=Nesting)
    """What each of its boundaries says of the graphs around it."""

    def name_of(self, node: str) -> str:
        return f"{self.path}/{node}" if self.path else node


class Superstep:
    """A checkpoint of a frame, with the tasks that lead from it to the following one."""

    def __init__(
        self, frame: Frame, point: Point, following: Point | None, tasks: list[Task]
    ) -> None:
        self.frame, self.point, self.tasks = frame, point, tasks
        self.callers = Callers(tasks)
        self._calls: dict[Task | None, list[Task]] = defaultdict(list)
        self._runs: dict[Task | None, list[list[Point]]] = defaultdict(list)
        for task in tasks:
            self._calls[task.caller].append(task)
        for run in point.inside(following):
            self._runs[self.callers.of(run[0])].append(run)

    def called_by(self, caller: Task | None) -> list[Task]:
        return self._calls[caller]

    def runs(self, task: Task) -> list[list[Point]]:
        """The checkpoints of each subgraph that a task ran."""
        return self._runs[task]

    def name(self, task: Task) -> str:
        if task.caller:
            return f"{self.name(task.caller)}/{task.name}"
        return self.frame.name_of(task.name)

    def key(self, task: Task) -> str:
        position = repr(task.position) if task.position else task.id
        return task_key(self.frame.key, (self.point.step or 0) + 1, position, task.name)

    def is_subgraph(self, task: Task) -> bool:
        """Whether its node is a graph itself, and not code that calls one."""
        graph = self.frame.graph
        node = graph.nodes.get(task.name) if graph and task.is_node else None
        return node is not None and isinstance(node.bound, Pregel)

    def step(self, task: Task, outcome: Outcome) -> Step:
        """A task's event in the journal. How long it took is not stored."""
        wrote = [channel for _, _, channel, _ in task.output if is_state_key(channel)]
        step: Step = {
            "key": self.key(task),
            "name": self.name(task),
            "frame": self.frame.key,
            "checkpoint": self.point.id,
            "task": task.id,
            "outcome": outcome,
            "seconds": 0.0,
            "wrote": list(dict.fromkeys(wrote)),
            "pushed": task.is_pushed,
        }
        if task.is_node and task.is_pushed:
            step["send"] = task.position[1]
        return step

    def edges(self, task: Task) -> list[tuple[str, str]]:
        """Those that its writes took. One found in the cache stored none."""
        targets: dict[str, None] = {}
        for _, _, channel, value in task.output:
            if channel == TASKS and isinstance(send := shown(value), Send):
                targets[send.node] = None
            elif node := triggered_node(channel):
                targets[node] = None
        ends = [END] if task.output else []
        return [(self.name(task), self.frame.name_of(node)) for node in targets or ends]
