"""What a Python node reads and returns, as far as its text shows. It is never run here."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from graphstep.features.builder.expressions import field_of
from graphstep.features.builder.python_body import body_error, indented


@dataclass(frozen=True)
class PythonUsage:
    keys: tuple[str, ...] = ()
    """What it reads as `state["name"]`, without first asking whether that is there."""
    returned: tuple[tuple[str, str], ...] = ()
    """Each key that it may return, with the code of the value."""
    certain: frozenset[str] | None = None
    """The keys that every `return` has, or None if one of them is worked out as it runs."""
    assigned: tuple[str, ...] = ()
    """What it assigns to in `state` and surely does not return, which LangGraph never sees."""


@lru_cache(maxsize=512)
def python_usage(code: str) -> PythonUsage:
    with warnings.catch_warnings(action="ignore"), suppress(RecursionError):
        if not body_error(code):
            return _usage(code)
    return PythonUsage()


def _usage(code: str) -> PythonUsage:
    function = ast.parse("\n".join(["def node(state):", *indented(code)])).body[0]
    parts = list(_own_parts(function))
    results = [each.value for each in parts if isinstance(each, ast.Return)]
    updates = [dict(_entries(result, parts)) for result in results]
    asked = {name for each in parts for name in _asked_about(each)}
    is_guarded = any(isinstance(each, ast.Try) for each in parts)
    read = (field_of(e) for e in parts if isinstance(vars(e).get("ctx"), ast.Load))
    keys = () if is_guarded else (name for name in read if name and name not in asked)
    certain = None
    if all(result is None or _is_spelt_out(result) for result in results):
        always = updates and not isinstance(vars(function)["body"][-1], ast.Expr | ast.Assign)
        certain = frozenset(updates[0]).intersection(*updates) if always else frozenset()
    returned = {key: ast.unparse(value) for update in updates for key, value in update.items()}
    stored = dict.fromkeys(name for each in parts for name in _assigned_in_state(each))
    assigned = () if certain is None else tuple(name for name in stored if name not in returned)
    return PythonUsage(tuple(dict.fromkeys(keys)), tuple(returned.items()), certain, assigned)


def _assigned_in_state(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Subscript(ast.Name("state"), ast.Constant(str(name)), ast.Store()) | ast.Attribute(
            ast.Name("state"), name, ast.Store()
        ):
            yield name


def _own_parts(function: ast.AST) -> Iterator[ast.AST]:
    waiting = list(ast.iter_child_nodes(function))
    for node in waiting:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
            yield node
            waiting += ast.iter_child_nodes(node)


def _is_spelt_out(result: ast.expr) -> bool:
    return isinstance(result, ast.Dict) and all(isinstance(k, ast.Constant) for k in result.keys)


def _asked_about(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Compare(ast.Constant(str(name)), _, [ast.Name("state")]) | ast.Call(
            ast.Attribute(ast.Name("state"), "get"), [ast.Constant(str(name)), *_]
        ):
            yield name


def _entries(update: ast.expr | None, parts: list[ast.AST]) -> Iterator[tuple[str, ast.expr]]:
    """The keys and values of a returned update. A variable is looked for among `parts`."""
    match update:
        case ast.Dict(keys, values):
            for key, value in zip(keys, values, strict=True):
                if isinstance(key, ast.Constant) and isinstance(key.value, str):
                    yield key.value, value
        case ast.Call(ast.Name("dict"), _, options):
            yield from ((each.arg, each.value) for each in options if each.arg)
        case ast.Call(ast.Name("Command"), _, options):
            for each in (option for option in options if option.arg == "update"):
                yield from _entries(each.value, parts)
        case ast.IfExp(_, first, second) | ast.BinOp(first, ast.BitOr(), second):
            yield from (*_entries(first, parts), *_entries(second, parts))
        case ast.Name(variable):
            for part in parts:
                match part:
                    case ast.Assign([ast.Name(name)], value) if name == variable:
                        yield from _entries(value, [])
                    case ast.Assign(
                        [ast.Subscript(ast.Name(name), ast.Constant(str(entry)))], value
                    ) if name == variable:
                        yield entry, value
