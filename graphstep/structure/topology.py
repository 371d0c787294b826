"""The nodes and edges of a graph, read from its builder.

LangGraph's own `get_graph()` simulates a run, and so drops some edges and invents others.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal

from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel

from graphstep.compat.graphs import (
    AnyBuilder,
    AnyGraph,
    builder_of,
    routers,
    task_name,
    written_channels,
)
from graphstep.compat.optional import error_handlers, is_error_handler
from graphstep.structure.merge import merge
from graphstep.structure.reach import reach
from graphstep.structure.routes import node_routes, plain_name, router_routes
from graphstep.views import END, START, Edge, Node, Topology

_START = Node(START, START, kind="start")
_END = Node(END, END, kind="end")


def topology(graph: AnyGraph) -> Topology:
    """A graph's topology, with the subgraphs and tasks that its code names, at any depth."""
    return _read(graph, frozenset())[0]


def own_topology(graph: AnyGraph) -> Topology:
    """A graph's topology, without what is inside its nodes."""
    return _read(graph, frozenset(), is_deep=False)[0]


def is_drawn_inside(graph: AnyGraph, node: str, inner: AnyGraph) -> bool:
    """Whether a graph's topology has another as a part of this node."""
    found = contents(graph.nodes[node].bound) if node in graph.nodes else ()
    return identity(inner) in map(identity, found)


def contents(runnable: object, *, through_tools: bool = False) -> list[object]:
    """The graphs and `@task`s that run directly inside a node or a task."""

    def stop(thing: object) -> bool:
        return bool(task_name(thing)) or (not through_tools and isinstance(thing, BaseTool))

    return [
        thing
        for thing in reach(runnable, stop=stop, collections=through_tools)
        if isinstance(thing, Pregel) or (task_name(thing) and thing is not runnable)
    ]


def _read(
    graph: AnyGraph, enclosing: frozenset[int], *, is_deep: bool = True
) -> tuple[Topology, bool]:
    """The topology, and whether a node of it may send a `Command` to the graph round it."""
    builder = builder_of(graph)
    enclosing |= {identity(graph)}
    names = [plain_name(name) for name in graph.nodes if name != START]
    insides: dict[str, Topology] = {}
    redirected: set[str] = set()
    for name in names if is_deep else ():
        inside, escapes = _inside(graph.nodes[name].bound, enclosing)
        if inside.nodes:
            insides[name] = inside
        if escapes:
            redirected.add(name)

    if builder:
        reader = _BuilderReader(graph, builder, names, redirected)
        nodes, edges, to_parent = reader.nodes, reader.edges, reader.to_parent
    else:
        nodes = [_START, *(Node(name, name) for name in names), _END]
        edges = list(_channel_edges(graph))
        to_parent = any(node_routes(graph.nodes[name].bound).to_parent for name in names)
    return merge(Topology(tuple(nodes), _combined(edges, nodes)), subgraphs=insides), to_parent


def identity(thing: object) -> int:
    # `with_config` copies a graph, and the copy shares its builder.
    return id((isinstance(thing, Pregel) and builder_of(thing)) or thing)


def _inside(runnable: object, enclosing: frozenset[int]) -> tuple[Topology, bool]:
    """What runs inside a node, and whether that may redirect the node's own graph."""
    nodes: dict[str, Node] = {}
    edges: list[Edge] = []
    escapes = False
    for thing in contents(runnable):
        if identity(thing) in enclosing:
            continue  # it calls itself: a run shows how deep
        if isinstance(thing, Pregel):
            found, to_parent = _read(thing, enclosing)
        else:
            name = task_name(thing) or ""
            inner, to_parent = _inside(thing, enclosing | {id(thing)})
            found = merge(Topology((Node(name, name, kind="task"),), ()), subgraphs={name: inner})
        escapes |= to_parent
        nodes |= {node.name: node for node in found.nodes if node.name not in nodes}
        edges += found.edges
    return Topology(tuple(nodes.values()), _combined(edges, nodes.values())), escapes


class _BuilderReader:
    """The nodes and edges of one `StateGraph`, without what is inside its nodes."""

    def __init__(
        self, graph: AnyGraph, builder: AnyBuilder, names: list[str], redirected: set[str]
    ) -> None:
        self._graph, self._builder, self._redirected = graph, builder, redirected
        self.edges = list(self._fixed_edges())
        self.to_parent = False
        self._has_fixed_edge = {edge.source for edge in self.edges}
        start = replace(_START, unknown_route=self._add_routers(START))
        self.nodes = [start, *map(self._node, names), _END]

    def _fixed_edges(self) -> Iterator[Edge]:
        graph = self._graph
        declared = [((source,), target) for source, target in self._builder.edges]
        for sources, target in [*declared, *self._builder.waiting_edges]:
            joins = len(set(sources)) > 1 and target != END
            for source in sources:
                # A builder can be added to after it was compiled, to no effect.
                if source in graph.nodes and (target == END or self._triggers(source, target)):
                    yield Edge(
                        plain_name(source), plain_name(target), kind="join" if joins else "edge"
                    )

    def _triggers(self, source: str, target: str) -> bool:
        node = self._graph.nodes.get(target)
        return bool(node and written_channels(self._graph, source).intersection(node.triggers))

    def _add_routers(self, name: str) -> bool:
        """Add the edges of a node's routers, and say whether they may have others."""
        unknown = False
        for branch in routers(self._graph, name):
            if branch.ends:
                self._add_choices(name, ((end, label) for label, end in branch.ends.items()))
            else:
                routes = router_routes(branch.path)
                self._add_choices(name, ((target, target) for target in routes.targets))
                unknown |= routes.unknown
        return unknown

    def _add_choices(self, source: str, choices: Iterable[tuple[str, object]]) -> None:
        for end, written in choices:
            target, label = plain_name(end), plain_name(written)
            self.edges.append(Edge(source, target, True, "" if label == target else label))

    def _node(self, name: str) -> Node:
        spec = self._builder.nodes[name]
        routes = node_routes(spec.runnable)
        self.to_parent |= routes.to_parent
        if isinstance(spec.ends, dict):
            self._add_choices(name, ((end, label or end) for end, label in spec.ends.items()))
        targets = [*(spec.ends or ()), *routes.targets]
        self._add_choices(name, ((target, target) for target in targets))
        unknown = not spec.ends and (routes.unknown or name in self._redirected)
        unknown |= self._add_routers(name)

        leads_on = name in self._has_fixed_edge or bool(routers(self._graph, name))
        if not leads_on and not unknown and (not targets or routes.optional):
            self.edges.append(Edge(name, END, conditional=bool(targets)))
        handlers = error_handlers(self._graph)
        if name in handlers:
            self.edges.append(Edge(name, handlers[name], conditional=True, kind="error"))
        kind: Literal["handler", "node"] = "handler" if is_error_handler(spec) else "node"
        return Node(name, name, kind=kind, deferred=spec.defer, unknown_route=unknown)


def _channel_edges(graph: AnyGraph) -> Iterator[Edge]:
    """For a graph with no builder: an edge wherever one node writes what triggers another."""
    readers: defaultdict[str, list[str]] = defaultdict(list)
    for name, node in graph.nodes.items():
        for channel in node.triggers:
            readers[channel].append(name)
    for channel in _listed(graph.input_channels):
        yield from (Edge(START, reader) for reader in readers[channel])
    outputs = set(_listed(graph.output_channels))
    for name in graph.nodes:
        written = written_channels(graph, name)
        targets = [reader for channel in written for reader in readers[channel]]
        yield from (Edge(name, target) for target in targets)
        if written & outputs or not targets:
            yield Edge(name, END, conditional=bool(targets))


def _listed(channels: str | Iterable[str]) -> list[str]:
    return [channels] if isinstance(channels, str) else list(channels)


def _combined(edges: Iterable[Edge], nodes: Iterable[Node]) -> tuple[Edge, ...]:
    """One edge for each pair of known nodes, in the nodes' order."""
    place = {node.name: index for index, node in enumerate(nodes)}
    pairs: defaultdict[tuple[int, int], list[Edge]] = defaultdict(list)
    for edge in edges:
        if edge.source in place and edge.target in place:
            pairs[place[edge.source], place[edge.target]].append(edge)
    return tuple(_as_one(pairs[pair]) for pair in sorted(pairs))


def _as_one(edges: list[Edge]) -> Edge:
    label = ", ".join(dict.fromkeys(edge.label for edge in edges if edge.label))
    if always := [edge for edge in edges if edge.kind == "edge" and not edge.conditional]:
        return replace(always[0], label=label)
    first = next((edge for edge in edges if edge.kind == "join"), edges[0])
    return replace(first, label=label, conditional=any(edge.conditional for edge in edges))
