"""Conditions over the state: Python expressions that can only read."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from typing import Any

import simpleeval  # type: ignore[import-untyped]

from graphstep.errors import InputError

LENGTH_LIMIT = 1000

_FUNCTIONS = {
    function.__name__: function
    for function in (abs, all, any, bool, float, int, len, max, min, round, sorted, str, sum)
}
# Only of built-in values, where these are known to change nothing.
_METHODS = {"count", "get", "items", "keys", "values"}
_METHODS |= {"endswith", "lower", "split", "startswith", "strip", "upper"}
_PLAIN_TYPES = (str, list, tuple, dict)
_SYNTAX = (
    *(ast.Expression, ast.Name, ast.Constant, ast.Attribute, ast.Subscript, ast.Slice, ast.Call),
    *(ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.List, ast.Tuple, ast.Set),
    *(ast.Dict, ast.ListComp, ast.GeneratorExp, ast.comprehension, ast.expr_context),
    *(ast.boolop, ast.cmpop, ast.unaryop, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv),
)
_NOT_THERE_YET = (
    simpleeval.NameNotDefined,
    simpleeval.AttributeDoesNotExist,
    LookupError,
    AttributeError,
)


class _Evaluator(simpleeval.EvalWithCompoundTypes):  # type: ignore[misc]
    def _eval_call(self, node: ast.Call) -> Any:
        if isinstance(node.func, ast.Attribute):
            owner = self._eval(node.func.value)
            if not isinstance(owner, _PLAIN_TYPES):
                raise TypeError(f"{type(owner).__name__} has no `{node.func.attr}` to call here")
            return getattr(owner, node.func.attr)(*map(self._eval, node.args))
        return super()._eval_call(node)

    def _eval_binop(self, node: ast.BinOp) -> Any:
        if not isinstance(node.op, ast.Mod):
            return super()._eval_binop(node)
        left = self._eval(node.left)
        if isinstance(left, str | bytes):  # As in "%999999999d" % 1.
            raise TypeError("% is for numbers here")
        return left % self._eval(node.right)


class Condition:
    """An expression such as `amount > 100`, or `messages[-1].type == "tool"`."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        if not 0 < len(self.text) <= LENGTH_LIMIT:
            raise InputError(f"A condition needs 1 to {LENGTH_LIMIT:,} characters.")
        try:
            tree = ast.parse(self.text, mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise InputError(
                f"`{self.text}` is not an expression: {getattr(error, 'msg', error)}."
                " Write it like `amount > 100`, and compare with `==`."
            ) from None
        for node in ast.walk(tree):
            if problem := _problem(node):
                raise InputError(f"`{self.text}` cannot be a condition: {problem}.")
        self._tree = tree.body

    def holds(self, values: Mapping[str, Any]) -> bool:
        """False while the state lacks what it reads. Any other error is an `InputError`."""
        evaluator = _Evaluator(functions=dict(_FUNCTIONS), names={"state": values, **values})
        try:
            return bool(evaluator.eval(self.text, previously_parsed=self._tree))
        except _NOT_THERE_YET:
            return False
        except Exception as error:
            raise InputError(f"`{self.text}` could not be worked out: {error}") from None


def _problem(node: ast.AST) -> str | None:
    if not isinstance(node, (*_SYNTAX, ast.Mod)):
        return f"{type(node).__name__} is not allowed in one"
    if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
        return f"`{node.attr}` is private"
    if isinstance(node, ast.Call):
        callee = node.func
        if isinstance(callee, ast.Attribute):
            if callee.attr not in _METHODS:
                return f"the methods it may call are {', '.join(sorted(_METHODS))}"
        elif not (isinstance(callee, ast.Name) and callee.id in _FUNCTIONS):
            return f"the functions it may call are {', '.join(_FUNCTIONS)}"
    return None
