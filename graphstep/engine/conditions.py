"""Conditions over the state: Python expressions that can only read."""

from __future__ import annotations

import ast
import builtins
import copy
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from types import FrameType, ModuleType
from typing import Any

import simpleeval  # type: ignore[import-untyped]
from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, ToolMessage

from graphstep.common.expressions import BASIC, PARSE_ERRORS
from graphstep.common.phrases import suggestion
from graphstep.engine.values.plain import fields_of
from graphstep.errors import InputError

LENGTH_LIMIT = 1000


def _round(number: Any, digits: int | None = None) -> Any:
    """Python would first work out ten to the power of the digits."""
    return round(number, digits and max(-400, min(digits, 400)))


_FUNCTIONS = {name: getattr(builtins, name) for name in BASIC.functions} | {"round": _round}
_NUMERIC: dict[type, str] = {ast.Mult: "*", ast.Mod: "%"}
# Methods are called only on built-in values, where they are known to change nothing.
_PLAIN_TYPES = (str, list, tuple, dict)
_MESSAGE_FIELDS = {
    name for kind in (AIMessage, ChatMessage, ToolMessage) for name in kind.model_fields
}
_NOT_THERE_YET = (LookupError, AttributeError)


class _Evaluator(simpleeval.EvalWithCompoundTypes):  # type: ignore[misc]
    def _eval_call(self, node: ast.Call) -> Any:
        if isinstance(node.func, ast.Attribute):
            owner = self._eval(node.func.value)
            if not isinstance(owner, _PLAIN_TYPES):
                raise TypeError(f"{type(owner).__name__} has no `{node.func.attr}` to call here")
            return getattr(owner, node.func.attr)(*map(self._eval, node.args))
        return super()._eval_call(node)

    def _eval_binop(self, node: ast.BinOp) -> Any:
        sign = _NUMERIC.get(type(node.op))
        if sign is None:
            return super()._eval_binop(node)
        left, right = self._eval(node.left), self._eval(node.right)
        # As in "%999999999d" % 1, or a list of lists that is repeated.
        if isinstance(left, Sequence) or isinstance(right, Sequence):
            raise TypeError(f"{sign} is for numbers here")
        return left * right if sign == "*" else left % right

    def _eval_name(self, node: ast.Name) -> Any:
        """A key that is not set yet is not the function of its name, such as `sum`."""
        return self.names[node.id]

    def _eval_subscript(self, node: ast.Subscript) -> Any:
        container, key = self._eval(node.value), self._eval(node.slice)
        if isinstance(container, defaultdict) and key not in container:
            container = copy.copy(container)  # It adds the key that it lacks.
        return container[key]

    def _eval_attribute(self, node: ast.Attribute) -> Any:
        # A dict's key comes before its methods, as in `order.items`.
        owner = self._eval(node.value)
        is_key = type(owner) is dict or (isinstance(owner, Mapping) and node.attr in owner)
        if not is_key and _is_misspelt(owner, node.attr):
            fields = suggestion(node.attr, fields_of(owner) or ())
            raise TypeError(f"a {type(owner).__name__} has no `{node.attr}`. {fields}")
        return owner[node.attr] if is_key else getattr(owner, node.attr)

    def _check_disallowed_items(self, item: object) -> None:
        """It sees each value that is read. The library's own would go through all their parts."""
        if isinstance(item, Iterator):
            raise TypeError(f"reading a {type(item).__name__} would use it up")
        if isinstance(item, ModuleType | FrameType):
            raise TypeError(f"a {type(item).__name__} is no data")


class Condition:
    """An expression such as `amount > 100`, or `messages[-1].type == "tool"`."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        if not 0 < len(self.text) <= LENGTH_LIMIT:
            raise InputError(f"A condition needs 1 to {LENGTH_LIMIT:,} characters.")
        try:
            tree = ast.parse(self.text, mode="eval")
        except PARSE_ERRORS as error:
            raise InputError(
                f"`{self.text}` is not an expression: {getattr(error, 'msg', error)}."
                " Write it like `amount > 100`, and compare with `==`."
            ) from None
        for node in ast.walk(tree):
            if not BASIC.allows(node):
                raise InputError(f"`{self.text}` cannot be a condition: {_why_refused(node)}.")
        self._tree = tree.body

    @property
    def names(self) -> list[str]:
        """The variables that it reads, besides `state`."""
        nodes = list(ast.walk(self._tree))
        callees = {node.func for node in nodes if isinstance(node, ast.Call)}
        names = [node for node in nodes if isinstance(node, ast.Name) and node not in callees]
        bound = {"state", *(name.id for name in names if isinstance(name.ctx, ast.Store))}
        return [name.id for name in names if name.id not in bound]

    @property
    def keys(self) -> list[str]:
        """The keys of the state that it reads: by name, or by a literal from `state`."""
        nodes, found = list(ast.walk(self._tree)), self.names
        callees = {node.func for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            match node:
                case ast.Attribute(ast.Name("state"), key) if node not in callees:
                    found.append(key)
                case ast.Subscript(ast.Name("state"), ast.Constant(str(key))) | ast.Call(
                    ast.Attribute(ast.Name("state"), "get"), [ast.Constant(str(key)), *_]
                ):
                    found.append(key)
        return list(dict.fromkeys(found))

    def value(self, values: Mapping[str, Any]) -> Any:
        """What the expression comes to. It raises whatever it meets."""
        evaluator = _Evaluator(functions=dict(_FUNCTIONS), names={"state": values, **values})
        return evaluator.eval(self.text, previously_parsed=self._tree)

    def holds(self, values: Mapping[str, Any]) -> bool:
        """False while the state lacks what it reads. Any other error is an `InputError`."""
        try:
            return bool(self.value(values))
        except _NOT_THERE_YET:
            return False
        except Exception as error:
            raise InputError(f"`{self.text}` could not be worked out: {error}") from None


def _is_misspelt(owner: object, name: str) -> bool:
    """A list or a key may hold objects of several classes, so not every lack is a mistake."""
    if hasattr(owner, name):
        return False
    if isinstance(owner, BaseMessage):
        return name not in _MESSAGE_FIELDS
    return bool(get_close_matches(name, fields_of(owner) or (), cutoff=0.8))


def _why_refused(node: ast.AST) -> str:
    match node:
        case ast.Attribute(_, name):
            return f"`{name}` is private"
        case ast.Call(ast.Attribute()):
            return f"the methods it may call are {', '.join(sorted(BASIC.methods))}"
        case ast.Call():
            return f"the functions it may call are {', '.join(sorted(BASIC.functions))}"
    return f"{type(node).__name__} is not allowed in one"
