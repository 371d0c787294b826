"""Which fields a node reads and writes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from graphstep.features.builder.expressions import Expression, ExpressionError, parse, parse_prompt
from graphstep.features.builder.model import (
    Draft,
    ModelNode,
    Node,
    PythonNode,
    SetNode,
    SubgraphNode,
    ToolsNode,
)

PROMPTS = ("system", "prompt", "question")


def texts(node: Node) -> Iterator[tuple[str, str]]:
    """A node's expressions and prompts, each with its place in the node."""
    if isinstance(node, SetNode):
        yield from ((f"sets.{index}.value", each.value) for index, each in enumerate(node.sets))
    yield from ((key, text) for key in PROMPTS if (text := vars(node).get(key)))


def parsed(draft: Draft, node: Node, place: str, text: str) -> Expression:
    if place not in PROMPTS:
        return parse(text)
    sender = draft.sender(node.name)
    return parse_prompt(text, {*draft.field_named, sender.item} if sender else draft.field_named)


def expressions(draft: Draft) -> Iterator[tuple[str, str, str | None, str]]:
    """Each expression's place in the draft, its node, its edge's target, and its text."""
    for index, node in enumerate(draft.nodes):
        for place, text in texts(node):
            if place not in PROMPTS:
                yield f"nodes.{index}.{place}", node.name, None, text
    for index, edge in enumerate(draft.edges):
        for key, text in (("when", edge.when), ("each", edge.each)):
            if text.strip():
                yield f"edges.{index}.{key}", edge.source, edge.target, text


def readings(draft: Draft, node: Node) -> Iterator[tuple[str, str]]:
    """Each place of a node with a name that it reads there. Python code is not looked at."""
    if history := vars(node).get("history"):
        yield "history", history
    for place, text in texts(node):
        with suppress(ExpressionError):
            yield from ((place, name) for name in parsed(draft, node, place, text).reads)
    if isinstance(node, SubgraphNode) and node.draft:
        sender = draft.sender(node.name)
        known = {*draft.field_named, sender and sender.item}
        yield from (("draft", field.name) for field in node.draft.inputs if field.name in known)


def reads(draft: Draft, node: Node) -> list[str]:
    """The fields that a node reads, and any item that it is sent."""
    return list(dict.fromkeys(name for _, name in readings(draft, node)))


def written(draft: Draft, node: Node) -> dict[str, str]:
    """The field named at each place of a node that writes one."""
    match node:
        case SetNode(sets=sets):
            return {f"sets.{index}.field": each.field for index, each in enumerate(sets)}
        case ModelNode(outputs=outputs) if outputs:
            return {f"outputs.{index}.field": each.field for index, each in enumerate(outputs)}
        case ToolsNode():
            return {"history": node.history}
        case SubgraphNode(draft=inner):
            names = inner and (list(inner.field_named) if has_python(inner) else all_written(inner))
            return {f"draft.{name}": name for name in names or () if name in draft.field_named}
        case PythonNode():
            return {}
    return {"into": node.into}


def all_written(draft: Draft) -> list[str]:
    return list(
        dict.fromkeys(name for node in draft.nodes for name in written(draft, node).values())
    )


def has_python(draft: Draft) -> bool:
    return any(isinstance(node, PythonNode) for node in draft.nodes)
