"""Whether an error handler takes an error, read from its source. It is never called."""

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


def surely_handles(handler: object, error: type[BaseException]) -> bool:
    """True only if every way through the handler returns a message, for any error of this class."""
    body = Body.of(handler, {}) if isinstance(handler, FunctionType) else None
    if body is None:
        return False
    reading = _Reading(body, error, with_subclasses=True)
    if isinstance(body.tree, ast.Lambda):
        return reading.is_message(body.tree.body)
    return reading.always_gives(body.tree.body)


class _Reading:
    def __init__(
        self, body: Body, error: type[BaseException], *, with_subclasses: bool = False
    ) -> None:
        self._body, self._error, self._with_subclasses = body, error, with_subclasses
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

    def always_gives(self, body: Sequence[ast.stmt]) -> bool:
        """Whether these statements are sure to end by returning a message."""
        return self._ends(body) == {"message"}

    def is_message(self, value: ast.expr | None) -> bool:
        match value:
            case ast.IfExp(test, body, orelse):
                holds = self._holds(test)
                return (holds is False or self.is_message(body)) and (
                    holds is True or self.is_message(orelse)
                )
            case ast.Call(ast.Name("str" | "repr") | ast.Attribute(_, "format" | "join" | "dumps")):
                return True
        is_text = isinstance(value, ast.Constant) and isinstance(value.value, str)
        return is_text or isinstance(value, ast.JoinedStr | ast.BinOp | ast.List)

    def _ends(self, body: Sequence[ast.stmt]) -> set[str]:
        """How these statements may end: with a `message`, `otherwise`, or by going `on`."""
        ends: set[str] = set()
        for statement in body:
            if isinstance(statement, ast.Return):
                return ends | {"message" if self.is_message(statement.value) else "otherwise"}
            if isinstance(statement, ast.If):
                holds = self._holds(statement.test)
                branches = {True: statement.body, False: statement.orelse}
                taken = (self._ends(b) for when, b in branches.items() if holds in (when, None))
                inner = set().union(*taken)
                ends |= inner - {"on"}
                if "on" not in inner:
                    return ends
            elif any(isinstance(n, ast.Return | ast.Raise) for n in ast.walk(statement)):
                return {"otherwise"}
        return ends | {"on"}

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
                    return issubclass(self._error, classes) or (
                        None if self._with_subclasses else False
                    )
        return None

    def _classes(self, node: ast.expr) -> tuple[type, ...] | None:
        if isinstance(node, ast.Tuple | ast.BinOp):
            parts = node.elts if isinstance(node, ast.Tuple) else [node.left, node.right]
            each = [self._classes(part) for part in parts]
            return None if None in each else tuple(kind for kinds in each for kind in kinds or ())
        value = self._body.value(node)
        found = value if isinstance(value, tuple) else (value,)
        return found if all(isinstance(kind, type) for kind in found) else None
