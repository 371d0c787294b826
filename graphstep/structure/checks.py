"""Mistakes that a graph's shape shows before it runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import get_args, get_origin

from langchain_core.messages import BaseMessage
from langgraph.channels import LastValue

from graphstep.common.findings import Check
from graphstep.common.phrases import listed
from graphstep.compat.graphs import AnyGraph, builder_of, is_tool_node, routers, sides
from graphstep.structure import code
from graphstep.structure.flow import Flow
from graphstep.structure.paths import spread
from graphstep.structure.reach import function_of, reach, user_functions
from graphstep.structure.returns import function_returns
from graphstep.structure.routes import plain_name
from graphstep.views import END, START


def graph_checks(graph: AnyGraph) -> list[Check]:
    """Check a graph and the graphs inside it, findings first. No node runs."""
    checks = (_unreachable, _no_end, _no_way_back, _no_reducer, _bad_routes, _undrawn)
    found = [
        check
        for prefix, flow in Flow(graph).walk()
        if builder_of(flow.graph)
        for examine in checks
        for check in examine(flow, prefix)
    ]
    return sorted(found, key=lambda check: check.severity != "finding")


def _reachable(flow: Flow) -> set[str]:
    def following(name: str) -> set[str]:
        if name == END:
            return set()
        return flow.after(name) | {flow.vertices[name].handler or END}

    return spread([START], following) - {END}


def _unreachable(flow: Flow, prefix: str) -> Iterator[Check]:
    reached = _reachable(flow)
    handlers = {node.name for node in flow.topology.nodes if node.kind == "handler"}
    lost = tuple(prefix + name for name in flow.vertices if name not in reached | handlers)
    if lost and not any(flow.is_doubtful(flow.vertices[name]) for name in reached):
        yield Check(
            "unreachable-node",
            "finding",
            f"No path leads to {listed(lost)}.",
            lost,
            "A node runs only when an edge, a router or a Command leads to it. Add one, or"
            " remove the node.",
        )


def _no_end(flow: Flow, prefix: str) -> Iterator[Check]:
    sources = defaultdict(set)
    for name, vertex in flow.vertices.items():
        # A node that leads nowhere always raises, and that ends a run too.
        leaves = (
            vertex.upward or flow.is_doubtful(vertex) or not (flow.after(name) or vertex.handler)
        )
        for target in [END] if leaves else {*flow.after(name), *filter(None, [vertex.handler])}:
            sources[target].add(name)
    caught = _reachable(flow) - spread([END], sources.__getitem__)
    if trapped := tuple(prefix + name for name in flow.vertices if name in caught - {START}):
        things = (thing for name in caught for thing in reach(flow.vertices[name].runnable))
        waits = any("interrupt" in code.words(function) for function in user_functions(things))
        yield Check(
            "no-way-to-end",
            "advice" if waits else "finding",  # a chat may be meant to wait for ever
            f"No path leads from {listed(trapped)} to the end.",
            trapped,
            "A run that gets there goes round until the recursion limit, by default some 10,000"
            " supersteps. Give the loop a conditional edge to END.",
        )


def _no_way_back(flow: Flow, prefix: str) -> Iterator[Check]:
    for name, vertex in flow.vertices.items():
        if not is_tool_node(vertex.runnable) or vertex.doubt or vertex.upward:
            continue
        callers = [other for other, each in flow.vertices.items() if name in each.maybe]
        is_last = all(tool.return_direct for tool in vertex.runnable.tools_by_name.values())
        if flow.after(name) == {END} and callers and callers != [START] and not is_last:
            yield Check(
                "tools-no-way-back",
                "finding",
                f"No edge leads from `{prefix}{name}` back to `{prefix}{callers[-1]}`, so the"
                " model never reads what its tools return.",
                (prefix + name, prefix + callers[-1]),
                f"The run ends on a tool's message. Add `add_edge({name!r}, {callers[-1]!r})`.",
            )


def _no_reducer(flow: Flow, prefix: str) -> Iterator[Check]:
    nodes = [name for name in flow.vertices if name != START]
    for key, channel in flow.graph.channels.items():
        if not isinstance(channel, LastValue) or not nodes:
            continue
        kind = channel.ValueType
        is_list = getattr(get_origin(kind) or kind, "__name__", "") in ("list", "Sequence")
        if is_list and (key == "messages" or _names_messages(kind)):
            yield Check(
                "messages-no-reducer",
                "finding" if key == "messages" else "advice",
                f"`{key}`{f' in `{prefix[:-1]}`' if prefix else ''} has no reducer, so a node"
                " that returns one message replaces the whole conversation.",
                (key,),
                "Declare it as `Annotated[list[AnyMessage], add_messages]`, unless every node"
                " returns the whole list.",
            )


def _names_messages(kind: object) -> bool:
    is_message = isinstance(kind, type) and issubclass(kind, BaseMessage)
    return is_message or any(map(_names_messages, get_args(kind)))


def _bad_routes(flow: Flow, prefix: str) -> Iterator[Check]:
    for name, vertex in flow.vertices.items():
        for branch in routers(flow.graph, name):
            labels = [plain_name(label) for label in branch.ends or ()]
            router = next(filter(None, sides(branch.path) or ()), None)
            function = function_of(router)
            if not labels or function is None or function.__closure__:
                continue  # a router made to order, as an agent's are, has branches to spare
            if unmapped := sorted(function_returns(router).words - set(labels)):
                yield Check(
                    "path-map-misses-label",
                    "finding",
                    f"The router after `{prefix}{name}` can return {listed(unmapped)}, but its"
                    f" path map has only {listed(labels)}.",
                    (prefix + name,),
                    "The run then fails with a KeyError. A path map's keys are what the router"
                    " returns, and its values are nodes.",
                )
        if vertex.missing:
            yield Check(
                "route-to-no-node",
                "finding",
                f"`{prefix}{name}` can lead to {listed(sorted(vertex.missing))}, which the graph"
                " does not have.",
                (prefix + name,),
                "LangGraph ignores such a route, and the branch ends there.",
            )


def _undrawn(flow: Flow, prefix: str) -> Iterator[Check]:
    drawn = {(edge.source, edge.target) for edge in flow.topology.edges}
    marked = {node.name for node in flow.topology.nodes if node.unknown_route}
    for name, vertex in flow.vertices.items():
        beyond = any((name, target) not in drawn for target in flow.after(name) - {END})
        if beyond or (name in marked and flow.is_doubtful(vertex)):
            yield Check(
                "route-not-drawn",
                "advice",
                f"Not every route from `{prefix}{name}` is declared, so a diagram cannot show it.",
                (prefix + name,),
                "Give a router a path map. Annotate a node as `Command[Literal[...]]`, or add it"
                " with `destinations=`.",
            )
