"""Guessing a field's type from what expressions do with it. A draft is JSON here, as in `edits`."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from graphstep.features.builder.expressions import ExpressionError, field_of, parse
from graphstep.features.builder.value_types import SAMPLES, Typing, fits, kind_for
from graphstep.views import Json

_MOST_USES = 20


def empty_value(kind: str) -> Any:
    return {"text": "", "integer": 0, "number": 0.0, "boolean": False, "object": {}}.get(kind, [])


class Uses:
    """The expressions of a draft that read or set each name."""

    def __init__(self, draft: Json) -> None:
        self._samples = {each["name"]: [SAMPLES[each["type"]]] for each in draft["fields"]}
        self._reading: dict[str, list[tuple[str, ast.expr]]] = defaultdict(list)
        self._values: dict[str, list[ast.expr]] = defaultdict(list)
        for role, target, text in _expressions(draft):
            with suppress(ExpressionError):
                expression = parse(text)
                self._values[target].append(expression.tree)
                for name in expression.reads:
                    self._reading[name].append((role, expression.tree))

    def kind(self, name: str) -> str:
        """The type with which the fewest uses of the name go wrong."""
        return min(self._candidates(name), key=lambda kind: self.misfits(name, kind))

    def misfits(self, name: str, kind: str) -> int:
        """How many of its uses would go wrong if the name held this type."""
        typing = Typing(self._samples | {name: [SAMPLES[kind]]})
        given = [each for tree in self._values[name][:_MOST_USES] for each in typing.of(tree)]
        for role, tree in self._reading[name][:_MOST_USES]:
            samples = typing.of(tree)
            if role == "each":
                typing.items(samples)
        return len(typing.problems) + sum(not fits(each, kind) for each in given)

    def _candidates(self, name: str) -> list[str]:
        """Every type, the likeliest first. Text allows `* 2` and a loop, but is seldom meant."""
        typing = Typing({key: each for key, each in self._samples.items() if key != name})
        values = self._values[name][:_MOST_USES]
        given = kind_for([each for tree in values for each in typing.of(tree)])
        # What counts up is whole, and what is given may have a fraction.
        numbers = ["integer", "number"] if values else ["number", "integer"]
        likely = {"when": ["boolean"], "each": ["texts", "list"], "product": numbers}
        roles = [role for use in self._reading[name][:_MOST_USES] for role in _roles(name, *use)]
        hinted = [kind for role in ("each", "product") if role in roles for kind in likely[role]]
        if roles and set(roles) == {"when"}:
            hinted = likely["when"]
        rest = ["text", *numbers, "list", "texts", "object", "messages", "boolean"]
        return list(dict.fromkeys([*([given] if given else []), *hinted, *rest]))


def _expressions(draft: Json) -> Iterator[tuple[str, str, str]]:
    """Each expression's role, the field that it sets, and its text."""
    for node in draft["nodes"]:
        for each in node.get("sets", ()):
            yield "value", each.get("field", ""), each.get("value", "")
    for edge in draft["edges"]:
        yield from ((role, "", edge[role]) for role in ("when", "each") if edge.get(role))


def _roles(name: str, role: str, node: ast.AST) -> Iterator[str]:
    """What the name serves as, at each place where a part of an expression reads it."""
    if field_of(node) == name:
        yield role
    for key, value in ast.iter_fields(node):
        match node, key:
            case ast.BoolOp(), _:
                inner = role
            case (ast.UnaryOp(ast.Not()), _) | (ast.IfExp(), "test"):
                inner = "when"
            case ast.BinOp(_, ast.Mult()), _:
                inner = "product"
            case (ast.comprehension(), "iter") | (ast.Call(ast.Attribute(_, "join")), "args"):
                inner = "each"
            case _:
                inner = "value"
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield from _roles(name, inner, child)
