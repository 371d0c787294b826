"""How control may pass between the nodes of one graph, and of the graphs inside it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, get_args, get_origin

from langgraph.pregel import Pregel
from langgraph.types import Send

from graphstep.compat.graphs import (
    AnyGraph,
    agent_model_parts,
    builder_of,
    is_tool_node,
    routers,
    sides,
)
from graphstep.structure import code
from graphstep.structure.reach import reach, user_functions
from graphstep.structure.returns import Returns, returns, runs_a_stranger
from graphstep.structure.routes import plain_name
from graphstep.structure.topology import contents, identity, topology
from graphstep.views import END, START


@dataclass
class Vertex:
    """A node or the start, and where it may lead. Names are those of its own graph."""

    name: str
    runnable: object = None
    always: set[str] = field(default_factory=set)
    """Where fixed edges lead."""
    maybe: set[str] = field(default_factory=set)
    """Where routers and `Command`s may lead. With `END`, that may be nowhere."""
    upward: set[str] = field(default_factory=set)
    """Where the node may lead in the parent graph."""
    missing: set[str] = field(default_factory=set)
    """Routes to names that are no node. LangGraph ignores them."""
    handler: str | None = None
    doubt: str = ""
    """Why the node may lead anywhere in this graph, if it may."""
    doubt_rises: bool = False
    """Whether the node may lead anywhere in the parent graph too."""
    may_stall: bool = False
    """Whether the node's router returns a list from the state, which may be empty."""
    ends_by_emptiness: bool = False
    """Whether `END` is in `maybe` only because the node may route nowhere."""
    inner: list[Flow] = field(default_factory=list)


class Flow:
    def __init__(self, graph: AnyGraph, enclosing: frozenset[int] = frozenset()) -> None:
        self.graph = graph
        self.topology = topology(graph)
        self._builder = builder = builder_of(graph)
        self._enclosing = enclosing | {identity(graph)}
        self.vertices = {START: Vertex(START)} | {
            plain_name(name): Vertex(plain_name(name), node.bound)
            for name, node in graph.nodes.items()
            if name != START
        }
        self.joins = [
            (frozenset(map(plain_name, sources)), plain_name(target))
            for sources, target in sorted(builder.waiting_edges if builder else ())
            if len(set(sources)) > 1
            and target in self.vertices
            and set(sources) <= set(self.vertices)
        ]
        self._add_drawn_edges()
        for vertex in self.vertices.values():
            self._read(vertex)

    def walk(self, prefix: str = "") -> Iterator[tuple[str, Flow]]:
        """This flow and those inside it, each with what its nodes' full names begin with."""
        yield prefix, self
        for vertex in self.vertices.values():
            for flow in vertex.inner:
                yield from flow.walk(f"{prefix}{vertex.name}/")

    def after(self, name: str) -> set[str]:
        """Every node that may come next, as far as is known."""
        vertex = self.vertices[name]
        joined = {target for sources, target in self.joins if name in sources}
        return vertex.always | vertex.maybe | joined | self.redirections(vertex)

    def redirections(self, vertex: Vertex) -> set[str]:
        """Where the graphs inside a node may send this one."""
        sent = {
            to for flow in vertex.inner for each in flow.vertices.values() for to in each.upward
        }
        return sent & self.vertices.keys()

    def is_doubtful(self, vertex: Vertex) -> bool:
        inside = (each for flow in vertex.inner for each in flow.vertices.values())
        return bool(vertex.doubt) or any(each.doubt_rises for each in inside)

    def companions(self, name: str) -> set[str]:
        """The nodes that complete, sooner or later, whenever this one has."""
        return self.following(self.forerunners(name))

    def forerunners(self, name: str) -> set[str]:
        """This node, and those that must have run for it to."""
        ran = {name}
        while (name := self._only_way_in.get(name, "")) and name not in ran:
            ran.add(name)
        return ran

    def following(self, completed: Iterable[str]) -> set[str]:
        """The completed nodes, and those that fixed edges are then bound to run."""
        queue = list(completed)
        found = set(queue)
        for name in queue:
            joined = {target for sources, target in self.joins if sources <= found}
            for target in (self.vertices[name].always | joined) - found - {END}:
                if not self.vertices[target].handler:  # or it may fail, and the run go on
                    found.add(target)
                    queue.append(target)
        return found

    @cached_property
    def _only_way_in(self) -> dict[str, str]:
        if any(map(self.is_doubtful, self.vertices.values())):
            return {}
        sources = defaultdict(list)
        for name in self.vertices:
            for target in self.after(name):
                sources[target].append(name)
        return {target: found[0] for target, found in sources.items() if len(found) == 1}

    def _add_drawn_edges(self) -> None:
        for edge in self.topology.edges:
            if (vertex := self.vertices.get(edge.source)) is None:
                continue
            if edge.kind == "error":
                vertex.handler = edge.target
            elif edge.conditional:
                vertex.maybe.add(edge.target)
            elif edge.kind == "edge" and not self._is_assumed(edge.source, edge.target):
                vertex.always.add(edge.target)

    def _is_assumed(self, source: str, target: str) -> bool:
        """A diagram leads a node to the end if it sees no other way on."""
        return bool(self._builder and target == END and (source, END) not in self._builder.edges)

    def _read(self, vertex: Vertex) -> None:
        direct = contents(vertex.runnable) if vertex.runnable else []
        vertex.inner = self._flows(direct)
        if self._builder is None:
            return
        if vertex.runnable and not isinstance(vertex.runnable, Pregel):
            everything = contents(vertex.runnable, through_tools=True)
            hidden = self._flows(thing for thing in everything if thing not in direct)
            leaves = any(s.upward or s.doubt_rises for f in hidden for s in f.vertices.values())
            if leaves or runs_a_stranger(vertex.runnable):
                vertex.doubt = "runs something that may redirect this graph"
        made = _node_returns(vertex)
        self._lead(vertex, made.targets)
        vertex.upward |= made.parent_targets
        if made.opaque or (made.data and not is_tool_node(vertex.runnable)):
            vertex.doubt = "returns something that cannot be read from its code, maybe a Command"
            vertex.doubt_rises = True
        branches = routers(self.graph, vertex.name)
        for branch in branches:
            self._read_router(vertex, branch.path, mapped=bool(branch.ends))
        if branches and self._may_jump_to_tools(vertex):
            vertex.doubt = "may jump to the tools without declaring it"
        joins = any(vertex.name in sources for sources, _ in self.joins)
        if (made.plain or made.words or made.empty) and not (vertex.always or branches or joins):
            vertex.maybe.add(END)
        routes = [made] if made.targets and not branches else [returns(b.path) for b in branches]
        named = {name for each in (made, *routes) for name in each.targets | each.words}
        named.update(name for branch in branches for name in (branch.ends or {}).values())
        # A `Command` that may have an empty `goto` reads as a plain update.
        may_be_empty = any(each.empty or (each is made and each.plain) for each in routes)
        vertex.ends_by_emptiness = may_be_empty and END in vertex.maybe - named - vertex.always

    def _flows(self, things: Iterable[object]) -> list[Flow]:
        graphs = (thing for thing in things if isinstance(thing, Pregel))
        return [Flow(g, self._enclosing) for g in graphs if identity(g) not in self._enclosing]

    def _read_router(self, vertex: Vertex, router: object, *, mapped: bool) -> None:
        made = returns(router)
        # A path map holds a router's labels to its nodes, but not its `Send`s.
        self._lead(vertex, made.targets if mapped else made.targets | made.words)
        if made.empty:
            vertex.maybe.add(END)
        vertex.may_stall |= any(map(self._may_be_a_list, made.keys))
        holds_sends = made.data and (
            self._may_hold_sends or any(map(self._may_be_a_send, made.keys))
        )
        computed = made.plain or made.data
        if made.opaque or (computed and not mapped) or holds_sends:
            vertex.doubt = "has a router whose choice cannot be read from its code"

    def _type_of(self, key: str) -> Any:
        return getattr(self.graph.channels.get(key), "ValueType", str)

    def _may_be_a_send(self, key: str) -> bool:
        return self._type_of(key) in (Any, object) or "Send" in repr(self._type_of(key))

    def _may_be_a_list(self, key: str) -> bool:
        kind = self._type_of(key)
        options = (kind, *get_args(kind))
        return any((get_origin(each) or each) in (list, tuple, Sequence) for each in options)

    def _lead(self, vertex: Vertex, targets: frozenset[str]) -> None:
        vertex.missing |= targets - self.vertices.keys() - {END}
        vertex.maybe |= {target if target in self.vertices else END for target in targets}

    @cached_property
    def _may_hold_sends(self) -> bool:
        """Whether a node makes a `Send`, which it could leave in the state for a router."""
        things = (
            t for vertex in self.vertices.values() for t in reach(vertex.runnable, collections=True)
        )
        return any(thing is Send for thing in things)

    def _may_jump_to_tools(self, vertex: Vertex) -> bool:
        """LangChain holds a hook's other jumps to its `can_jump_to`, but not this one."""
        if "tools" not in self.vertices or "tools" in vertex.maybe:
            return False
        functions = user_functions(reach(vertex.runnable))
        return any({"jump_to", "tools"} <= code.words(function) for function in functions)


def _node_returns(vertex: Vertex) -> Returns:
    pair = sides(vertex.runnable)
    # LangChain refuses a `goto` from the hooks round a model call.
    if vertex.runnable is None or (pair and agent_model_parts(pair[0])):
        return Returns(plain=True)
    return returns(vertex.runnable)
