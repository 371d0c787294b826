"""A topology as Mermaid flowchart text. It holds no colours: the page's CSS styles it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass

from graphstep.views import Edge, Node, Topology

_SHAPES = {
    "start": ("([", "])"),
    "end": ("(((", ")))"),
    "node": ("(", ")"),
    "subgraph": ("[[", "]]"),
    "task": ("[/", "/]"),
    "handler": ("{{", "}}"),
}
_EDGE_NOTES = {"join": "join", "error": "on error"}
_HOOK = re.compile(r"(?s)(.{8,})(\.(?:before|after)_(?:agent|model))")


@dataclass(frozen=True)
class Diagram:
    text: str
    nodes: Mapping[str, str]
    """Each node's full name, and the id of the box or cluster that stands for it."""
    edges: Mapping[tuple[str, str], str]
    """The id of the arrow for each edge. One that is inside a folded subgraph has none."""


def diagram(topology: Topology, folded: Set[str] = frozenset()) -> Diagram:
    """Draw a topology, with each subgraph that `folded` names as a single box."""
    ids = {node.name: f"n{index}" for index, node in enumerate(topology.nodes)}
    children: defaultdict[str | None, list[Node]] = defaultdict(list)
    for node in topology.nodes:
        children[node.parent if node.parent in ids else None].append(node)
    boxes: dict[str, str] = {}

    def hide(parent: str, box: str) -> None:
        for child in children[parent]:
            boxes[child.name] = box
            hide(child.name, box)

    def draw(parent: str | None, indent: str) -> Iterator[str]:
        for node in children[parent]:
            box = boxes[node.name] = ids[node.name]
            if children[node.name] and node.name not in folded:
                yield f'{indent}subgraph {box} ["{" ".join(_label(node, breaks=False))}"]'
                yield f"{indent}  direction TB"
                yield from draw(node.name, indent + "  ")
                yield f"{indent}end"
            else:
                hide(node.name, box)
                opening, closing = _SHAPES[node.kind]
                yield f'{indent}{box}{opening}"{"<br>".join(_label(node))}"{closing}'

    lines = ["flowchart TB", *draw(None, "  ")]
    arrows: dict[tuple[str, str], str] = {}
    edges: dict[tuple[str, str], str] = {}
    for index, edge in enumerate(topology.edges):
        ends = source, target = boxes[edge.source], boxes[edge.target]
        if source == target and (source, target) != (ids[edge.source], ids[edge.target]):
            continue
        if ends not in arrows:
            arrows[ends] = f"e{index}"
            lines.append(f"  {source} e{index}@{_arrow(edge)} {target}")
        edges[edge.source, edge.target] = arrows[ends]
    return Diagram("\n".join(lines) + "\n", boxes, edges)


def _label(node: Node, *, breaks: bool = True) -> list[str]:
    """The lines in a node's box."""
    if node.kind in ("start", "end"):
        lines = [node.kind.upper()]
    elif breaks and (hook := _HOOK.fullmatch(node.label)):
        lines = list(hook.groups())
    else:
        lines = [node.label]
    if node.deferred:
        lines.append("(deferred)")
    if node.unknown_route:
        lines.append("(route unknown)")
    return [_escape(line, "<br>" if breaks else " ") for line in lines]


def _arrow(edge: Edge) -> str:
    line = "-.->" if edge.conditional else "-->"
    label = ", ".join(filter(None, [_EDGE_NOTES.get(edge.kind), edge.label]))
    return f'{line}|"{_escape(label, "<br>")}"|' if label else line


def _escape(text: str, line_break: str) -> str:
    """Text that Mermaid shows as it stands: no markup, icon, formula, comment or directive."""
    lines = (
        re.sub(r"[^\w .]", lambda found: f"#{ord(found[0])};", line) for line in text.splitlines()
    )
    return line_break.join(lines) or " "
