"""Whether an error handler may take an error, read from its source. It is never called."""

from __future__ import annotations

import ast
import builtins
import inspect
import linecache
from collections.abc import Sequence
from types import FunctionType

from graphstep.structure import code

_MISSING = object()


def may_handle(handler: object, error: type[BaseException]) -> bool:
    """False only if the handler is sure to return None, or raise, for an error of this class."""
    if not isinstance(handler, FunctionType) or (tree := _tree_of(handler)) is None:
        return True
    parameters = [*tree.args.posonlyargs, *tree.args.args]
    reading = _Reading(handler, parameters[0].arg if parameters else "", error)
    if isinstance(tree, ast.Lambda):
        return reading.gives(tree.body)
    return reading.follow(tree.body)[0]


def _tree_of(function: FunctionType) -> ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef | None:
    place = function.__code__
    try:
        module = ast.parse("".join(linecache.getlines(place.co_filename, function.__globals__)))
    except (SyntaxError, ValueError):
        return None
    found = [
        node
        for node in ast.walk(module)
        if isinstance(node, ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef)
        and node.lineno == place.co_firstlineno
        and getattr(node, "name", "<lambda>") == place.co_name
    ]
    return found[0] if len(found) == 1 else None


class _Reading:
    def __init__(self, function: FunctionType, name: str, error: type[BaseException]) -> None:
        self._names = {**vars(builtins), **function.__globals__, **code.closure(function)}
        self._name, self._error = name, error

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
        value = self._value(node)
        found = value if isinstance(value, tuple) else (value,)
        return found if all(isinstance(kind, type) for kind in found) else None

    def _value(self, node: ast.expr) -> object:
        if isinstance(node, ast.Attribute):
            return inspect.getattr_static(self._value(node.value), node.attr, _MISSING)
        return self._names.get(node.id, _MISSING) if isinstance(node, ast.Name) else _MISSING
