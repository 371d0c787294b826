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
_QUOTE, _LIKE_A_QUOTE = '"', "\N{MODIFIER LETTER DOUBLE PRIME}"
_ENTITIES = {_QUOTE: "#quot;", "&": "#amp;", "<": "#lt;", ">": "#gt;"}
_SAFE_ROW = 12
# Mermaid acts on these even inside quotes, and its SVG text would show other entities undecoded.
# A character of no width breaks each of them up.
_JOINER = "\N{WORD JOINER}"
_SYNTAX = re.compile(
    r"""
      ^(?=`)                            # Markdown
    | \#(?=\w+;) | ﬂ(?=°) | ¶(?=ß)      # an entity, and Mermaid's own spelling of one
    | %(?=%\{)                          # a directive
    | \$(?=\$) | :(?=fa-) | \\(?=n)     # a formula, an icon, a line break
    | direction(?=\s+[TBLR][BTDLR])
    | (?:styl(?=e)|class(?=Def))(?=.*:)
    """,
    re.VERBOSE,
)
_HOOK = re.compile(r"(.{8,})(\.(?:before|after)_(?:agent|model))")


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
                title = _caption(" ".join(_lines(node, break_hook=False)))
                yield f"{indent}subgraph {box} [{title}]"
                yield f"{indent}  direction TB"
                yield from draw(node.name, indent + "  ")
                yield f"{indent}end"
            else:
                hide(node.name, box)
                yield f"{indent}{box}{_box(node)}"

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


def _lines(node: Node, *, break_hook: bool) -> list[str]:
    if node.kind in ("start", "end"):
        lines = [node.kind.upper()]
    elif break_hook and (hook := _HOOK.fullmatch(node.label)):
        lines = list(hook.groups())
    else:
        lines = node.label.splitlines()
    if node.deferred:
        lines.append("(deferred)")
    if node.unknown_route:
        lines.append("(route unknown)")
    return lines


def _box(node: Node) -> str:
    opening, closing = _SHAPES[node.kind]
    label = "<br>".join(map(_escaped, _lines(node, break_hook=True))) or _JOINER
    if "#quot;" in label and "<br>" not in label:
        label += "<br>"  # Mermaid's SVG text decodes this entity only in a label with a tag
    return f'{opening}"{label}"{closing}'


def _arrow(edge: Edge) -> str:
    line = "-.->" if edge.conditional else "-->"
    label = ", ".join(filter(None, [_EDGE_NOTES.get(edge.kind), edge.label]))
    return f"{line}|{_caption(label)}|" if label else line


def _caption(text: str) -> str:
    """An edge's label or a subgraph's title. In these, no spelling gives a double quote."""
    return f'"{_escaped(text.replace(_QUOTE, _LIKE_A_QUOTE))}"'


def _escaped(line: str) -> str:
    """One line that Mermaid shows as it stands."""
    printable = "".join(c if c.isprintable() or c == "\u200d" else " " for c in line).strip()
    words = _SYNTAX.sub(rf"\g<0>{_JOINER}", printable).split(" ")
    return " ".join(map(_with_entities, words)) or _JOINER


def _with_entities(word: str) -> str:
    """Mermaid wraps a long word anywhere, even inside an entity, so we break before one."""
    rows = [""]
    for character in word:
        spelling = _ENTITIES.get(character, character)
        if character in "&<>" and len(rows[-1] + spelling) > _SAFE_ROW:
            rows.append("")
        rows[-1] += spelling
    return "<br>".join(rows)
