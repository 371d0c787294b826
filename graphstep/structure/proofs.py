"""Does every path to one node or tool pass through another?

The graph becomes rules of the form "once these points are reached, so is that one". The points
beyond `through` are left out, and what can still be reached is a bypass. Rules that rest on
code which cannot be read are tried only after the others, and make the answer unknown.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import pairwise
from typing import Literal, NamedTuple

from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel

from graphstep.compat.graphs import AnyGraph, is_tool_node
from graphstep.errors import NotFoundError
from graphstep.structure.flow import Flow, Vertex
from graphstep.structure.paths import Proof
from graphstep.structure.reach import reach, reach_all
from graphstep.views import END, START

_TOOL = "tool:"


class _Point(NamedTuple):
    name: str
    phase: Literal["begun", "done", "anywhere"]
    """With `anywhere`, `name` is a graph's prefix, and any node of it may be next."""


@dataclass(frozen=True, eq=False)
class _Rule:
    given: tuple[_Point, ...]
    """The first is the one that a path is traced back through."""
    then: _Point
    doubt: tuple[str, str] | None = None
    """A node, and what is not known of it."""
    is_empty_route: bool = False
    """It leads to the end along no edge."""


def prove(graph: AnyGraph, through: str, to: str = END) -> Proof:
    """Names are nodes in full, or tools. Raises `NotFoundError`."""
    flow = Flow(graph)
    nodes = [node.name for node in flow.topology.nodes]
    tools = sorted(_tools_in(graph))
    gate, goal = (_resolve(name, nodes, tools) for name in (through, to))
    through, to = gate.removeprefix(_TOOL), goal.removeprefix(_TOOL)
    target = _Point(goal, "begun")
    way = _search(_Rules(flow, gate, goal).rules, target) if gate != goal else None
    if way is None:
        if _search(_Rules(flow, "", goal).rules, target) is None:
            return Proof(through, to, True, f"No path leads to {_say(to)} at all.")
        return Proof(through, to, True, f"Every path to {_say(to)} passes through `{through}`.")
    if doubt := next((rule.doubt for rule in way if rule.doubt), None):
        node, why = doubt
        who = "The start" if node == START else f"`{node}`"
        return Proof(through, to, None, f"{who} {why}.", doubtful=node)
    begun = [rule.then.name for rule in way if rule.then.phase == "begun"]
    bypass = (START, *(name.removeprefix(_TOOL) for name in begun))
    dead_ends = tuple(rule.given[0].name for rule in way if rule.is_empty_route)
    message = " ".join([_explain(gate, goal, bypass), *map(_explain_dead_end, dead_ends)])
    return Proof(through, to, False, message, bypass, _edges(flow, way), dead_ends=dead_ends)


def _explain_dead_end(name: str) -> str:
    who = "The start" if name == START else f"`{name}`"
    return (
        f"{who} may route nowhere, as when its list of `Send`s is empty."
        " Its graph then ends there, along no edge."
    )


def _say(name: str) -> str:
    return "the end" if name == END else f"`{name}`"


def _explain(gate: str, goal: str, bypass: tuple[str, ...]) -> str:
    through, to = gate.removeprefix(_TOOL), _say(goal.removeprefix(_TOOL))
    if gate in bypass[:-1]:
        return f"If `{through}` fails, its error handler leads on to {to}."
    found = f"A path reaches {to} without `{through}`."
    if gate.startswith(_TOOL):
        return f"{found} A model may call its tools in any order, or not at all."
    return found


def _resolve(name: str, nodes: list[str], tools: list[str]) -> str:
    if name in nodes:
        return name
    if name.removeprefix(_TOOL) in tools:
        return _TOOL + name.removeprefix(_TOOL)
    if name.lower() in ("start", "end"):
        return f"__{name.lower()}__"
    known = [each for each in (*nodes, *tools) if not each.endswith((START, END))]
    near = [each for each in known if each.endswith(f"/{name}")] or get_close_matches(name, known)
    hint = f"Did you mean {' or '.join(near[:3])}?" if near else f"It has {', '.join(known[:20])}."
    raise NotFoundError(f"The graph has no node or tool called {name!r}. {hint}")


def _tools_in(thing: object) -> set[str]:
    found = list(reach(thing, collections=True))
    found += [inner for each in found if isinstance(each, Pregel) for inner in reach_all(each)]
    return {each.name for each in found if isinstance(each, BaseTool)}


def _search(rules: list[_Rule], target: _Point) -> list[_Rule] | None:
    """The rules along a shortest way to the target, with a doubtful one only if it must be."""
    waiting: defaultdict[_Point, list[_Rule]] = defaultdict(list)
    for rule in rules:
        for point in set(rule.given):
            waiting[point].append(rule)
    unmet = {rule: len(set(rule.given)) for rule in rules}
    start = _Point(START, "begun")
    how: dict[_Point, _Rule] = {}
    sure, doubtful = deque([_Rule((), start)]), deque[_Rule]()
    doubt = None
    while target not in how and (sure or doubtful):
        rule = (sure or doubtful).popleft()
        if rule.then in how:
            continue
        how[rule.then], doubt = rule, rule.doubt or doubt
        for following in waiting[rule.then]:
            unmet[following] -= 1
            if not unmet[following]:
                (doubtful if following.doubt else sure).append(following)
    if target not in how:
        return None
    way = [how[target]]
    while way[-1].given:
        way.append(how[way[-1].given[0]])
    # The doubt may lie on another branch of a join than the one that was traced.
    return [*way[-2::-1], *([_Rule((), _Point("", "done"), doubt)] if doubt else [])]


def _edges(flow: Flow, way: list[_Rule]) -> tuple[tuple[str, str], ...]:
    drawn = {(edge.source, edge.target) for edge in flow.topology.edges}
    drawn -= {(rule.given[0].name, rule.then.name) for rule in way if rule.is_empty_route}
    names = [START, *(rule.then.name for rule in way)]
    return tuple(pair for pair in pairwise(names) if pair in drawn and pair[0] != pair[1])


class _Rules:
    """The rules of a graph in which `gate` never completes."""

    def __init__(self, root: Flow, gate: str, goal: str) -> None:
        self._gate, self._goal = gate, goal
        self._tasks = [node.name for node in root.topology.nodes if node.kind == "task"]
        self.rules: list[_Rule] = []
        for prefix, flow in root.walk():
            self._add_graph(prefix, flow)

    def _add(
        self, given: Iterable[_Point], then: _Point, doubt: tuple[str, str] | None = None
    ) -> None:
        self.rules.append(_Rule(tuple(given), then, doubt))

    def _add_graph(self, prefix: str, flow: Flow) -> None:
        def done(names: Iterable[str]) -> Iterator[_Point]:
            return (_Point(prefix + name, "done") for name in names)

        anywhere, end = _Point(prefix, "anywhere"), _Point(prefix + END, "begun")
        # A graph ends only when all of its branches have.
        bound_to_run = flow.following([START])
        self._add([anywhere, *done(bound_to_run)], end)
        for name, vertex in flow.vertices.items():
            (own,) = done([name])
            self._add_inside(prefix, vertex)
            for target in sorted(vertex.always | vertex.maybe):
                others: list[str] = []
                if target == END:
                    others = sorted((flow.companions(name) | bound_to_run) - flow.forerunners(name))
                then = _Point(prefix + target, "begun")
                is_empty = target == END and vertex.ends_by_emptiness
                self.rules.append(_Rule((own, *done(others)), then, is_empty_route=is_empty))
            if vertex.handler:
                self._add([own._replace(phase="begun")], _Point(prefix + vertex.handler, "begun"))
            if vertex.doubt:
                self._add([own], anywhere, (own.name, vertex.doubt))
            if vertex.may_stall:
                why = "has a router that may return an empty list, and then the graph just ends"
                self._add([own, *done(bound_to_run)], end, (own.name, why))
            if name != START:
                self._add([anywhere], own._replace(phase="begun"))
            for inner in vertex.inner:
                self._add_escapes(prefix, flow, vertex, inner)
        for sources, target in flow.joins:
            self._add(done(sorted(sources)), _Point(prefix + target, "begun"))
            for name in sorted(sources):
                if not sources <= flow.companions(name):
                    why = "waits for branches that may not all run, and then the graph just ends"
                    self._add(done([name, *bound_to_run]), end, (prefix + target, why))

    def _add_inside(self, prefix: str, vertex: Vertex) -> None:
        """From a node's beginning to its end, through whatever runs inside it."""
        name = prefix + vertex.name
        if name == self._gate:
            return
        begun, done = _Point(name, "begun"), _Point(name, "done")
        tasks = [task for task in self._tasks if task.startswith(f"{name}/")]
        is_subgraph = isinstance(vertex.runnable, Pregel) and bool(vertex.inner)
        runs_tools = is_tool_node(vertex.runnable)
        about_tools = any(each.startswith(_TOOL) for each in (self._gate, self._goal))
        tools = _own_tools(vertex) if about_tools else set()
        holds_gate = self._gate.startswith(f"{name}/") or (self._gate in tools and not runs_tools)
        doubt = (name, "is a function, and its code decides what it calls") if holds_gate else None
        if not is_subgraph:
            self._add([begun], done, doubt)
        if vertex.inner:
            order = doubt if len(vertex.inner) + len(tasks) > 1 or self._gate in tools else None
            self._add([begun], _Point(f"{name}/{START}", "begun"), order)
            if f"{name}/{END}" != self._gate:
                self._add([_Point(f"{name}/{END}", "begun")], done, order)
        for task in tasks:
            if not task.startswith(f"{self._gate}/"):
                self._add([begun], _Point(task, "begun"), doubt)
        if self._goal in tools:
            unsure = (name, f"is a function that may call `{self._goal.removeprefix(_TOOL)}`")
            self._add([begun], _Point(self._goal, "begun"), None if runs_tools else unsure)

    def _add_escapes(self, prefix: str, flow: Flow, holder: Vertex, inner: Flow) -> None:
        """A `Command` to the parent ends the subgraph there, and its node's edges still apply."""
        done = _Point(prefix + holder.name, "done")
        for vertex in inner.vertices.values():
            sender = _Point(f"{done.name}/{vertex.name}", "done")
            if vertex.upward:
                self._add([sender], done)
            for target in sorted(vertex.upward & flow.vertices.keys()):
                self._add([sender], _Point(prefix + target, "begun"))
            if vertex.doubt_rises:
                self._add([sender], done, (sender.name, vertex.doubt))
                self._add([sender], _Point(prefix, "anywhere"), (sender.name, vertex.doubt))


def _own_tools(vertex: Vertex) -> set[str]:
    """The tools that a node may call other than through the subgraphs drawn inside it."""
    drawn = [flow.graph for flow in vertex.inner]
    things = [t for t in reach(vertex.runnable, collections=True) if not any(t is g for g in drawn)]
    inside = (name for t in things if isinstance(t, Pregel) for name in _tools_in(t))
    own = (thing.name for thing in things if isinstance(thing, BaseTool))
    return {_TOOL + name for name in (*own, *inside)}
