"""An agent's `middleware` list as Python to paste, in the user's own words where they are found."""

from __future__ import annotations

import ast
import json
import linecache
from collections.abc import Sequence

from graphstep.common.findings import Add, Configure, Edit, Retarget
from graphstep.features.middleware.agents import Agent
from graphstep.features.middleware.editing import edited


def listing(agent: Agent, edits: Sequence[Edit] = ()) -> str:
    written = _as_written(agent) or [f"{type(layer).__name__}(...)" for layer in agent.layers]
    texts = dict(zip(agent.names, written, strict=True))
    remarks: dict[str, list[str]] = {}
    layers = list(agent.layers)
    for edit in edits:
        layers = edited(layers, [edit])
        if isinstance(edit, Add):
            settings = (f"{name}={literal(value)}" for name, value in edit.settings.items())
            texts[layers[0].name] = f"{edit.kind}({', '.join(settings)})"
        elif isinstance(edit, Configure | Retarget):
            if text := _rewritten(texts[edit.layer], edit):
                texts[edit.layer] = text
            else:
                remarks.setdefault(edit.layer, []).append(_remark(edit))
    lines = []
    for layer in layers:
        said = remarks.get(layer.name, [])
        if texts[layer.name].endswith("(...)") and layer.name != type(layer).__name__:
            said = [literal(layer.name), *said]
        lines.append(f"    {texts[layer.name]}," + (f"  # {'; '.join(said)}" if said else ""))
    return "\n".join(["middleware = [", *lines, "]"])


def _as_written(agent: Agent) -> list[str] | None:
    """The source of each layer, if the call has a plain list or names one."""
    if agent.recipe.site is None:
        return None
    file, line = agent.recipe.site
    source = "".join(linecache.getlines(file))
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return None
    given: list[ast.expr | None] = [
        keyword.value
        for node in nodes
        if isinstance(node, ast.Call) and node.lineno <= line <= (node.end_lineno or 0)
        for keyword in node.keywords
        if keyword.arg == "middleware"
    ]
    if len(given) == 1 and isinstance(name := given[0], ast.Name):
        # Any other use of the name, such as `.reverse()`, may have changed the list.
        if sum(isinstance(node, ast.Name) and node.id == name.id for node in nodes) != 2:
            return None
        given = [node.value for node in nodes if _assigns(node, name.id)]  # type: ignore[attr-defined]
    match given:
        case [ast.List(items) | ast.Tuple(items)] if len(items) == len(agent.layers):
            if not any(isinstance(item, ast.Starred) for item in items):
                return [_segment(source, item) for item in items]
    return None


def _assigns(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Assign([ast.Name(target)]) | ast.AnnAssign(ast.Name(target)):
            return target == name
    return False


def _segment(source: str, node: ast.expr) -> str:
    """An expression's text, with its later lines indented for a place in our list."""
    first, *rest = (ast.get_source_segment(source, node) or "").split("\n")
    if any(isinstance(n, ast.Constant) and n.lineno != n.end_lineno for n in ast.walk(node)):
        return "\n".join([first, *rest])  # Indenting would change a string.
    return "\n".join([first, *("    " + line.removeprefix(" " * node.col_offset) for line in rest)])


def _rewritten(text: str, edit: Configure | Retarget) -> str | None:
    """A layer's constructor call with the edit made, if that is what the text is."""
    call = ast.parse(f"({text})", mode="eval").body
    if not isinstance(call, ast.Call) or not ast.unparse(call.func).endswith("Middleware"):
        return None
    if isinstance(edit, Configure):
        value = ast.Name(literal(edit.value))
        others = [keyword for keyword in call.keywords if keyword.arg != edit.setting]
        if any(keyword.arg is None for keyword in others):
            return None
        call.keywords = [*others, ast.keyword(edit.setting, value)]
        return ast.unparse(call)
    for table in (node for node in ast.walk(call) if isinstance(node, ast.Dict)):
        for index, key in enumerate(table.keys):
            if isinstance(key, ast.Constant) and key.value == edit.tool:
                table.keys[index] = ast.Constant(edit.to)
                if edit.to is None:
                    del table.keys[index], table.values[index]
                return ast.unparse(call)
    return None


def _remark(edit: Configure | Retarget) -> str:
    if isinstance(edit, Configure):
        return f"with {edit.setting}={literal(edit.value)}"
    instead = f"{literal(edit.to)} in place of" if edit.to else "no"
    return f"with {instead} {literal(edit.tool)} in interrupt_on"


def literal(value: object) -> str:
    """A setting as Python."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
