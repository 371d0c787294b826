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


def reads(draft: Draft, node: Node) -> list[str]:
    """The fields that a node reads, and any item that it is sent. Python code is not looked at."""
    names = [history] if (history := vars(node).get("history")) else []
    for place, text in texts(node):
        with suppress(ExpressionError):
            names += parsed(draft, node, place, text).reads
    if isinstance(node, SubgraphNode) and node.draft:
        sender = draft.sender(node.name)
        known = {*draft.field_named, sender and sender.item}
        names += [field.name for field in node.draft.inputs if field.name in known]
    return list(dict.fromkeys(names))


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
