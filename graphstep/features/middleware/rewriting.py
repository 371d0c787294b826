"""Edits as Python: made in the call that makes a layer, or by a function over the finished list."""

from __future__ import annotations

import ast
import inspect
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from graphstep.common.findings import Configure, Retarget
from graphstep.features.middleware.list_source import INDENT

Change = Configure | Retarget
LIBRARY = "langchain.agents.middleware"


def literal(value: object) -> str:
    """A setting as Python."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def class_called(text: str) -> str:
    """The last name before the brackets of a call, such as `Retry` in `lib.Retry[Any](…)`."""
    called = _call(text).func
    called = called.value if isinstance(called, ast.Subscript) else called
    return str(getattr(called, "id", None) or getattr(called, "attr", ""))


def with_changes(text: str, layer: Any, changes: Sequence[Change]) -> str | None:
    """The call that made a layer, so changed that it makes `layer`, if its arguments allow."""
    if class_called(text) != type(layer).__name__:
        return None
    for change in changes:
        made = (
            _retargeted(text, change) if isinstance(change, Retarget) else _set(text, layer, change)
        )
        if made is None:
            return None
        text = made
    return text


def _set(text: str, layer: Any, change: Configure) -> str | None:
    call, value = _call(text), literal(getattr(layer, change.setting))
    for keyword in call.keywords:
        if keyword.arg == change.setting:
            return _spliced(text, keyword.value, value)
    parameters = list(inspect.signature(type(layer)).parameters)
    given: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    is_open = any(isinstance(e, ast.Starred) or getattr(e, "arg", "") is None for e in given)
    if is_open or change.setting not in parameters[len(call.args) :]:
        return None
    head, argument = text[:-1].rstrip(), f"{change.setting}={value}"
    if not given:
        return f"{text[:-1]}{argument})"
    if "\n" not in text[len(head) :]:
        return f"{head.removesuffix(',')}, {argument})"
    # The bracket has a line of its own. The last argument may be followed by a comment.
    last = max(given, key=lambda each: (each.end_lineno, each.end_col_offset))
    margin = text[len(head) : -1].rpartition("\n")[2]
    if not text.encode()[_offset(text, last.end_lineno, last.end_col_offset) :].startswith(b","):
        return None
    return f"{head}\n{margin}{INDENT}{argument},\n{margin})"


def _retargeted(text: str, change: Retarget) -> str | None:
    call = _call(text)
    named = [keyword.value for keyword in call.keywords if keyword.arg == "interrupt_on"]
    match [*call.args[:1], *named]:
        case [ast.Dict(keys) as table] if all(isinstance(key, ast.Constant) for key in keys):
            tools = [key.value for key in keys if isinstance(key, ast.Constant)]
        case _:
            return None
    if tools.count(change.tool) != 1 or change.to in tools:
        return None
    place = tools.index(change.tool)
    if change.to and (key := keys[place]):
        return _spliced(text, key, literal(change.to))
    del table.keys[place], table.values[place]
    return _spliced(text, table, ast.unparse(table))


def _call(text: str) -> ast.Call:
    call = ast.parse(text, mode="eval").body
    assert isinstance(call, ast.Call)
    return call


def _spliced(text: str, node: ast.expr, new: str) -> str:
    start = _offset(text, node.lineno, node.col_offset)
    end = _offset(text, node.end_lineno, node.end_col_offset)
    return text.encode()[:start].decode() + new + text.encode()[end:].decode()


def _offset(text: str, line: int | None, column: int | None) -> int:
    """A syntax tree counts its columns in bytes."""
    return sum(len(each) + 1 for each in text.encode().split(b"\n")[: (line or 1) - 1]) + (
        column or 0
    )


def adjusting_function(
    name: str,
    added: Mapping[str, str],
    changes: Mapping[str, Sequence[Change]],
    layers: Mapping[str, Any],
    order: Sequence[str],
) -> str:
    """A function that takes a list of layers, and returns it with these edits made.

    `added` has the call of each new layer, by its class. `layers` are as they are to become.
    """
    lines = ['"""The layers with some changes. Any that is not named here stays as it is."""']
    lines += ["from copy import copy"] * bool(changes)
    lines += [f"from {LIBRARY} import {kind}" for kind in added]
    lines += ["", f"layers = [{', '.join([*added.values(), '*layers'])}]"]
    if changes:
        lines.append("for place, layer in enumerate(layers):")
    for layer, own in changes.items():
        steps = ["layers[place] = layer = copy(layer)", *_assignments(layers[layer], own)]
        lines += [f"{INDENT}if layer.name == {literal(layer)}:", *(INDENT * 2 + s for s in steps)]
    if order:
        lines += [
            "order = [",
            *(f"{INDENT}{literal(layer)}," for layer in order),
            "]",
            "moved = [layer for name in order for layer in layers if layer.name == name]",
            "return [moved.pop(0) if layer.name in order else layer for layer in layers]",
        ]
    else:
        lines.append("return layers")
    return "\n".join([f"def {name}(layers):", *(line and INDENT + line for line in lines)])


def _assignments(layer: Any, changes: Sequence[Change]) -> Iterator[str]:
    for change in changes:
        if isinstance(change, Retarget):
            taken = f"layer.interrupt_on.pop({literal(change.tool)})"
            yield "layer.interrupt_on = dict(layer.interrupt_on)"
            yield f"layer.interrupt_on[{literal(change.to)}] = {taken}" if change.to else taken
            continue
        yield f"layer.{change.setting} = {literal(getattr(layer, change.setting))}"
        if change.setting == "apply_to_tool_results" and getattr(layer, "transformers", None):
            # Only its constructor makes what redacts the streams.
            yield f"from {LIBRARY} import PIIMiddleware"
            yield 'settings = {"strategy": layer.strategy, "detector": layer.detector}'
            yield "made = PIIMiddleware(layer.pii_type, apply_to_tool_results=True, **settings)"
            yield "layer.transformers = made.transformers"
