"""The shape of a draft as it is drawn for editing, finished or not. Nothing is compiled."""

from __future__ import annotations

from collections import defaultdict

from graphstep import views
from graphstep.features.builder.model import Draft, Edge
from graphstep.views import END, START

_LONGEST_CAPTION = 26


def outline(draft: Draft) -> views.Topology:
    boxes = [
        views.Node(
            node.name, "\n".join(dict.fromkeys([node.name, node.caption])).strip(), kind=kind
        )
        for node in draft.nodes
        for kind in ("subgraph" if node.kind == "subgraph" else "node",)
    ]
    between = defaultdict(list)
    for edge in draft.edges:
        between[edge.source, edge.target].append(edge)
    arrows = [
        views.Edge(
            source,
            target,
            conditional=not draft.is_fixed(edges[0]),
            label=", ".join(filter(None, (_caption(draft, edge) for edge in edges))),
            kind="join" if draft.is_fixed(edges[0]) and source in draft.joined(target) else "edge",
        )
        for (source, target), edges in between.items()
    ]
    first, last = views.Node(START, START, kind="start"), views.Node(END, END, kind="end")
    return views.Topology((first, *boxes, last), tuple(arrows))


def _caption(draft: Draft, edge: Edge) -> str:
    rule = " ".join(edge.when.split()) or ("otherwise" if draft.chooses(edge.source) else "")
    text = edge.label or rule
    text = text if len(text) <= _LONGEST_CAPTION else text[: _LONGEST_CAPTION - 1] + "…"
    return f"{text} each {edge.item}".strip() if edge.each.strip() else text
