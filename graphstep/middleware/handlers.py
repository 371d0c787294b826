"""Whether an error handler may take an error, read from its source. It is never called."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from types import FunctionType

from graphstep.structure.syntax import Body


def may_handle(handler: object, error: type[BaseException]) -> bool:
    """False only if the handler is sure to return None, or raise, for an error of this class."""
    body = Body.of(handler, {}) if isinstance(handler, FunctionType) else None
    if body is None:
        return True
    reading = _Reading(body, error)
    if isinstance(body.tree, ast.Lambda):
        return reading.gives(body.tree.body)
    return reading.follow(body.tree.body)[0]


class _Reading:
    def __init__(self, body: Body, error: type[BaseException]) -> None:
        self._body, self._error = body, error
        name = next(iter(body.parameters), "")
        self._name = "" if name in body.assigned else name

    def follow(self, body: Sequence[ast.stmt]) -> tuple[bool, bool]:
        """Whether these statements may return something, and whether they may run to their end."""
        for statement in body:
            if isinstance(statement, ast.Return):
                return self.gives(statement.value), False
            if isinstance(statement, ast.Raise):
                return False, False
            if isinstance(statement, ast.If):
                holds = self._holds(statement.test)
                branches = {True: statement.body, False: statement.orelse}
                ends = [self.follow(b) for when, b in branches.items() if holds in (when, None)]
                if any(gives for gives, _ in ends):
                    return True, True
                if not any(goes_on for _, goes_on in ends):
                    return False, False
            elif any(self.gives(n.value) for n in ast.walk(statement) if isinstance(n, ast.Return)):
                return True, True
        return False, True

    def gives(self, value: ast.expr | None) -> bool:
        if isinstance(value, ast.IfExp):
            holds = self._holds(value.test)
            return (holds is not False and self.gives(value.body)) or (
                holds is not True and self.gives(value.orelse)
            )
        return not (value is None or (isinstance(value, ast.Constant) and value.value is None))

    def _holds(self, test: ast.expr) -> bool | None:
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                return None if (holds := self._holds(inner)) is None else not holds
            case ast.BoolOp(operator, values):
                decisive = isinstance(operator, ast.Or)
                each = [self._holds(value) for value in values]
                return decisive if decisive in each else None if None in each else not decisive
            case ast.Call(ast.Name("isinstance"), [ast.Name(name), kinds]) if name == self._name:
                if (classes := self._classes(kinds)) is not None:
                    return issubclass(self._error, classes)
        return None

    def _classes(self, node: ast.expr) -> tuple[type, ...] | None:
        if isinstance(node, ast.Tuple | ast.BinOp):
            parts = node.elts if isinstance(node, ast.Tuple) else [node.left, node.right]
            each = [self._classes(part) for part in parts]
            return None if None in each else tuple(kind for kinds in each for kind in kinds or ())
        value = self._body.value(node)
        found = value if isinstance(value, tuple) else (value,)
        return found if all(isinstance(kind, type) for kind in found) else None
