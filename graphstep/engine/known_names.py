"""A graph's nodes, tools, layers and keys, so that a breakpoint on a misspelt one is refused."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from types import CodeType

from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel
from langgraph.types import Send

from graphstep.common.phrases import suggestion
from graphstep.compat import channels
from graphstep.compat.agents import layer_names
from graphstep.compat.graphs import AnyGraph, task_name
from graphstep.engine.breakpoints import check_breakpoint
from graphstep.engine.layers.request_summary import CONDITION_NAMES
from graphstep.engine.lines.statements import check_line
from graphstep.engine.recorded import RecordedGraph
from graphstep.engine.states import shown_name
from graphstep.errors import UnknownNameError
from graphstep.structure import code
from graphstep.structure.reach import reach_all, user_functions
from graphstep.structure.routes import plain_name
from graphstep.structure.topology import contents, identity, topology
from graphstep.views import Breakpoint

_TOOL_MAKERS = frozenset({"tool", "Tool", "StructuredTool", "as_tool"})


class KnownNames:
    """What can be read from a graph's code, with its subgraphs and sub-agents. No node runs."""

    def __init__(self, graph: AnyGraph) -> None:
        self._graph = graph

    def check(self, point: Breakpoint) -> None:
        """Refuse a breakpoint that makes no sense, or that could never be met."""
        condition = check_breakpoint(point)
        try:
            if not (point.pending or isinstance(self._graph, RecordedGraph)):
                self._check_names(point, condition.keys if condition else [])
        except UnknownNameError as error:
            refusal = UnknownNameError(f"A breakpoint would never be met. {error}")
            refusal.add_note("For a name that only a run makes, give it `pending=True`.")
            raise refusal from None

    def _check_names(self, point: Breakpoint, read: list[str]) -> None:
        if point.line:
            if not point.anchor:  # An edit of its file must not keep a run from starting.
                check_line(point.line, read)
            return
        if point.node:
            self.check_node(point.node)
        if point.tool and point.tool not in self._tools_to_be_made:
            _require("The graph has no tool", point.tool, self._tools)
        if point.layer:
            _require("The graph has no layer", point.layer, self._layers)
        if point.change:
            _require("The state has no key", point.change, self._keys)
        for name in read:
            if point.layer or point.on:
                readable = self._keys | dict.fromkeys(CONDITION_NAMES)
                _require("At a layer there is no key", name, readable)
            elif not point.node:
                _require("The state has no key", name, self._keys)
            elif point.node in self._nodes and name not in self._sent:
                _require(f"`{point.node}` is given no key", name, self._nodes[point.node])

    def check_node(self, name: str, seen: Collection[str] = ()) -> None:
        """`seen` are the nodes that a run has shown."""
        if name in self._nodes or name in seen:
            return
        holder = max((node for node in self._nodes if name.startswith(f"{node}/")), default=None)
        # A function in which no graph can be seen may still make one as it runs.
        if holder is None or any(node.startswith(f"{holder}/") for node in self._nodes):
            _require("The graph has no node", name, self._nodes)

    @cached_property
    def _nodes(self) -> dict[str, dict[str, None]]:
        """Each node by its full name, with the keys of the graph that it runs in."""
        nodes: dict[str, dict[str, None]] = {}
        for prefix, graph in _with_inner_graphs(self._graph, "", frozenset()):
            keys = _keys_of(graph)
            for node in topology(graph).nodes:
                if node.kind in ("start", "end"):
                    continue
                if node.parent is None:
                    nodes[prefix + node.name] = keys
                else:  # An inner graph comes later, with its own keys. A `@task` has none.
                    nodes.setdefault(prefix + node.name, keys)
        return nodes

    @cached_property
    def _reached(self) -> list[object]:
        return [self._graph, *reach_all(self._graph)]

    @cached_property
    def _tools(self) -> dict[str, None]:
        return {thing.name: None for thing in self._reached if isinstance(thing, BaseTool)}

    @cached_property
    def _layers(self) -> dict[str, None]:
        return layer_names(self._reached)

    @cached_property
    def _tools_to_be_made(self) -> set[str]:
        """What may name a tool that a function makes as it runs: a string, or an inner function."""
        found: set[str] = set()
        for function in user_functions(self._reached):
            if not _TOOL_MAKERS.isdisjoint(code.words(function)):
                constants = function.__code__.co_consts
                found.update(each for each in constants if isinstance(each, str))
                found.update(each.co_name for each in constants if isinstance(each, CodeType))
        return found

    @cached_property
    def _keys(self) -> dict[str, None]:
        graphs = (thing for thing in self._reached if isinstance(thing, Pregel))
        return {key: None for graph in graphs for key in _keys_of(graph)}

    @cached_property
    def _sent(self) -> set[str]:
        """What may be a key of a `Send`'s argument, which no schema has to declare."""
        if not any(thing is Send for thing in self._reached):
            return set()
        return {word for each in user_functions(self._reached) for word in code.words(each)}


def _require(lack: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise UnknownNameError(
            f"{lack} `{name}`. " + (suggestion(name, known) if known else "It has none at all.")
        )


def _keys_of(graph: AnyGraph) -> dict[str, None]:
    return dict.fromkeys(map(shown_name, channels.state_specs(graph)))


def _with_inner_graphs(
    graph: AnyGraph, prefix: str, enclosing: frozenset[int]
) -> Iterator[tuple[str, AnyGraph]]:
    """Each graph, outermost first, with what the full names of its nodes begin with."""
    yield prefix, graph
    enclosing |= {identity(graph)}
    for name, node in graph.nodes.items():
        yield from _graphs_in(node.bound, f"{prefix}{plain_name(name)}/", enclosing)


def _graphs_in(
    runnable: object, prefix: str, enclosing: frozenset[int]
) -> Iterator[tuple[str, AnyGraph]]:
    for thing in contents(runnable, through_tools=True):
        if identity(thing) in enclosing:
            continue
        if isinstance(thing, Pregel):
            yield from _with_inner_graphs(thing, prefix, enclosing)
        else:
            yield from _graphs_in(thing, f"{prefix}{task_name(thing)}/", enclosing | {id(thing)})
