"""Whether a graph could have written a checkpoint, and which subgraph did."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from typing import Any

from langgraph.pregel import Pregel

from graphstep import views
from graphstep.common.phrases import listed
from graphstep.compat.stock_tasks import state_keys
from graphstep.compat.stock_values import Stored
from graphstep.engine.resources import Resources, digest, graphs_along
from graphstep.features.threads.thread import Point, Thread
from graphstep.storage.events import Shape
from graphstep.views import END, START


def misfit(thread: Thread, point: Point, stored: Stored, graph: Pregel[Any]) -> str:
    """What the checkpoint has and the graph lacks, in words."""
    nodes = {
        point.full_name(task.name)
        for task in thread.tasks(point)
        if task.is_node and task.name not in graph.nodes and (task.name != START or task.writes)
    }
    keys = {key for key in state_keys(stored) if key in stored.values} - graph.channels.keys()
    where = f" in `{point.path}`" if point.outer else ""
    lacks = [
        f"no {kind} {listed(sorted(names))}{place}"
        for kind, names, place in (("node", nodes, ""), ("state key", keys, where))
        if names
    ]
    return ", and ".join(lacks)


class Subgraphs:
    def __init__(self, thread: Thread, resources: Resources) -> None:
        self._thread, self._resources = thread, resources
        self._along = cache(lambda path: list(graphs_along(resources.graph, path)))

    def of(
        self, line: Sequence[Point], path: str, *, direct: bool
    ) -> tuple[Pregel[Any] | None, Shape]:
        """The graph inside a node that wrote these checkpoints, if it is found, and its shape."""
        thread = self._thread
        readable = [point for point in line if not thread.unreadable(point)]
        stored = {point: thread.stored(point) for point in readable[-2:]}
        for graph in self._along(path):
            if direct or not any(misfit(thread, *each, graph) for each in stored.items()):
                return graph, self._resources.running_subgraph(path, graph)
        keys = {key for each in stored.values() for key in state_keys(each)}
        names = {task.name: None for point in line for task in thread.tasks(point) if task.is_node}
        return None, _shape(path, sorted(keys), [name for name in names if name != START])


def _shape(path: str, keys: list[str], names: list[str]) -> Shape:
    """That of a subgraph which its node makes as it runs. No reducer is named, or looked for."""
    nodes = (
        views.Node(START, START, kind="start"),
        *(views.Node(name, name) for name in names),
        views.Node(END, END, kind="end"),
    )
    shape: Shape = {
        "id": path,
        "topology": asdict(views.Topology(nodes, ())),
        "keys": {key: {"reducer": "unknown", "delta": False, "function": ""} for key in keys},
        "one_value": False,
        "path": path,
    }
    return {**shape, "id": digest(repr(shape))}
