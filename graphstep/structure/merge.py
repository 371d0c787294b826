"""Adding to a topology what was found inside its nodes, or what a run has shown."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from graphstep.views import Edge, Node, Topology


def merge(
    topology: Topology,
    *,
    subgraphs: Mapping[str, Topology] | None = None,
    nodes: Iterable[Node] = (),
    edges: Iterable[tuple[str, str]] = (),
) -> Topology:
    """`topology` with whatever of these it lacks. What it has keeps its place.

    `subgraphs` maps a node's full name to a graph that runs inside it, `nodes` are `@task`
    calls, and `edges` are routes taken. A route to or from no known node is left out: LangGraph
    ignores a `goto` that names none.
    """
    boxes = {node.name: node for node in topology.nodes}
    arrows = {(edge.source, edge.target): edge for edge in topology.edges}
    for node in nodes:
        boxes.setdefault(node.name, node)
    for outer, inner in (subgraphs or {}).items():
        for node in inner.nodes:
            name = f"{outer}/{node.name}"
            parent = outer if node.parent is None else f"{outer}/{node.parent}"
            boxes.setdefault(name, replace(node, name=name, parent=parent))
        for edge in inner.edges:
            source, target = f"{outer}/{edge.source}", f"{outer}/{edge.target}"
            arrows.setdefault((source, target), replace(edge, source=source, target=target))
    for source, target in edges:
        if source in boxes and target in boxes:
            arrows.setdefault((source, target), Edge(source, target, conditional=True, kind="seen"))
    for holder in {node.parent for node in boxes.values()}:
        if holder in boxes and boxes[holder].kind == "node":
            boxes[holder] = replace(boxes[holder], kind="subgraph")
    return Topology(tuple(boxes.values()), tuple(arrows.values()))
