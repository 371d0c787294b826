"""Making the references to a field follow its new name."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection

from graphstep.features.builder.expressions import HOLE, ExpressionError, field_read, parse
from graphstep.features.builder.printing import as_typed, is_plain
from graphstep.features.codegen.python import quoted
from graphstep.views import Json

_NOT_BARE = {"state", "true", "false", "null", "none"}


def rename_field(draft: Json, old: str, new: str) -> None:
    for node in draft["nodes"]:
        rename_in_node(node, old, new)
    for edge in draft["edges"]:
        edge["when"], edge["each"] = (
            _in_expression(edge[key], old, new) for key in ("when", "each")
        )
    for example in draft["examples"]:
        example["input"] = {new if key == old else key: v for key, v in example["input"].items()}
    for field in draft["fields"]:
        if field["name"] == old:
            field["name"] = new


def rename_in_node(node: Json, old: str, new: str) -> None:
    for part in (node, *node.get("sets", ()), *node.get("outputs", ())):
        for key, value in part.items():
            if key in ("field", "into", "history") and value == old:
                part[key] = new
            elif key == "value":
                part[key] = _in_expression(value, old, new)
            elif key in ("system", "prompt", "question"):
                part[key] = HOLE.sub(
                    lambda hole: f"{{{new}}}" if hole[2] == old else hole[0], value
                )
            elif key == "code":
                part[key] = _in_python(value, old, new)
    # A subgraph shares fields by name, so its own copy of the field must follow.
    inner = node.get("draft")
    if inner and _has(inner, old) and not _has(inner, new):
        rename_field(inner, old, new)


def _has(draft: Json, name: str) -> bool:
    return any(field["name"] == name for field in draft["fields"])


def _in_expression(text: str, old: str, new: str) -> str:
    try:
        expression = parse(text)
    except ExpressionError:  # It is still being written, so whole words are all there is to go by.
        return re.sub(rf"""(?<![\w."']){re.escape(old)}(?![\w"'(])""", lambda _: new, text)
    if old not in expression.reads:
        return text
    items = {node.id for node in ast.walk(expression.tree) if isinstance(node, ast.Name)}
    return as_typed(expression.tree, lambda name: _spelt(new if name == old else name, items))


def _spelt(name: str, items: Collection[str]) -> ast.expr:
    is_bare = is_plain(name) and name not in items and name not in _NOT_BARE
    return ast.Name(name) if is_bare else field_read(name)


def _in_python(text: str, old: str, new: str) -> str:
    """Follows `state["old"]`, `state.get("old")`, `state.old`, and `"old":` as a key."""
    name = re.escape(old)

    def key(match: re.Match[str]) -> str:
        # The same quotes as before, since this may be inside an f-string.
        return match[1] + (match[2] + new + match[2] if is_plain(new) else quoted(new))

    text = re.sub(rf"""(\bstate\[|\bstate\.get\()(["']){name}\2""", key, text)
    text = re.sub(rf"""([{{,]\s*)(["']){name}\2(?=\s*:)""", key, text)
    return re.sub(rf"\bstate\.{name}\b(?!\()", f"state.{new}", text) if is_plain(new) else text
