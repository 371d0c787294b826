"""The form for a run's config. No schema lists what a graph reads there, so its code is read."""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from graphstep.compat.graphs import AnyGraph
from graphstep.engine.server_config import SERVER_IDS
from graphstep.project.settings import RESERVED
from graphstep.structure import code, forms
from graphstep.structure.reach import reach, reach_all, user_functions
from graphstep.views import Field

_SECTION = "configurable"
_LIMITS = (
    Field("recursion_limit", "integer", "int", description="The most supersteps that it may take."),
    Field("max_concurrency", "integer", "int", description="The most tasks that run at once."),
)


def config_fields(graph: AnyGraph, factory: object, context: Iterable[Field]) -> tuple[Field, ...]:
    """Fields such as `configurable.user_id`, but for those that the context's form has."""
    taken = {field.name for field in context} | ({*RESERVED, *SERVER_IDS} - {"thread_id"})
    defaults: dict[str, Any] = {}
    for function in user_functions([*reach(factory), *reach_all(graph)]):
        if _SECTION in code.words(function):
            for name, default in _reads(function):
                if defaults.get(name) is None:
                    defaults[name] = default
    fields = (
        forms.field(name, str if default is None else type(default), default=default)
        for name, default in defaults.items()
        if name not in taken and not name.startswith("__")
    )
    return (*(replace(field, name=f"{_SECTION}.{field.name}") for field in fields), *_LIMITS)


def _reads(function: Any) -> Iterator[tuple[str, Any]]:
    """Each key that a function looks up in `configurable`, with its default if it shows one."""
    try:
        nodes = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function.__code__)))))
    except (OSError, SyntaxError):
        return
    aliases = {
        target.id
        for node in nodes
        if isinstance(node, ast.Assign) and _is_section(node.value, set())
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    for node in nodes:
        if (found := _lookup(node)) and _is_section(found[0], aliases):
            default = None
            with suppress(ValueError, TypeError):
                default = ast.literal_eval(found[2][0]) if found[2] else None
            yield found[1], default


def _is_section(node: ast.AST, aliases: set[str]) -> bool:
    if isinstance(node, ast.BoolOp):  # `config.get("configurable") or {}`
        return _is_section(node.values[0], aliases)
    if isinstance(node, ast.Name):
        return node.id in aliases
    found = _lookup(node)
    return found is not None and found[1] == _SECTION


def _lookup(node: ast.AST) -> tuple[ast.expr, str, list[ast.expr]] | None:
    """The parts of `owner["key"]` or `owner.get("key", default)`."""
    match node:
        case ast.Subscript(owner, ast.Constant(str(key)), ast.Load()):
            return owner, key, []
        case ast.Call(ast.Attribute(owner, "get"), [ast.Constant(str(key)), *default]):
            return owner, key, default
    return None
