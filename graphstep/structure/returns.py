"""All that a node or a router may return, as far as routes go.

`routes.py` guesses well enough for a diagram. A proof may not guess, so here whatever is not
seen to be harmless is `opaque`. Annotations count for nothing: LangGraph does not enforce them.
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from enum import Enum
from functools import partial
from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import Runnable
from langgraph.pregel import Pregel
from langgraph.types import Command, Send

from graphstep.compat.graphs import builder_of, is_tool_node, sides
from graphstep.structure import code
from graphstep.structure.code import MISSING
from graphstep.structure.reach import function_of, reach, unbind
from graphstep.structure.routes import plain_name
from graphstep.structure.syntax import Body
from graphstep.views import END

_RUNS_IT = ("invoke", "ainvoke", "stream", "astream", "batch", "abatch")
_GIVES_TEXT = ("lower", "upper", "casefold", "strip", "join", "format", "dumps")
_GIVES_STATE = ("model_dump", "model_copy", "dict", "_asdict")
_PLAIN_BUILTINS = (len, any, all, isinstance, round, abs, repr, print)
_DEEPEST = 40
_LARGEST_TABLE = 1000


@dataclass(frozen=True)
class Returns:
    words: frozenset[str] = frozenset()
    """Texts, and other constants as text. From a router they are labels."""
    targets: frozenset[str] = frozenset()
    """Where the returned `Command`s and `Send`s lead."""
    parent_targets: frozenset[str] = frozenset()
    """Where the returned `Command`s and `Send`s lead in the parent graph."""
    plain: bool = False
    """A value that is no route, and no text that we know."""
    empty: bool = False
    """A list that may have nothing in it."""
    data: bool = False
    """A value read from the state or from another object."""
    keys: frozenset[str] = frozenset()
    """The keys and attributes that such values are read from."""
    opaque: bool = False
    """Something made by code that cannot be followed, or a route to a computed name."""


_PLAIN, _DATA, _OPAQUE = Returns(plain=True), Returns(data=True), Returns(opaque=True)


def union(parts: Iterable[Returns]) -> Returns:
    merged = vars(Returns()).copy()
    for part in parts:
        for field in fields(part):
            merged[field.name] |= getattr(part, field.name)
    return Returns(**merged)


def returns(runnable: object) -> Returns:
    """What a node, a tool node or a router may return. Framework code is taken as declared."""
    found: list[Returns] = []
    for thing in reach(runnable, stop=_is_users):
        if _is_users(thing):
            found.append(function_returns(thing, is_tool=is_tool_node(runnable)))
        elif _is_unreadable(thing):
            found.append(_OPAQUE)
    return union(found or [_PLAIN])


def function_returns(callable_: Any, *, is_tool: bool = False) -> Returns:
    function = function_of(callable_)
    if function and not is_tool:  # a model may set any argument, but a graph passes only its own
        callable_ = partial(callable_, **code.defaults(function) | unbind(callable_)[1])
    return _Reader(frozenset()).call(callable_, is_entry=True)


def runs_a_stranger(runnable: object) -> bool:
    """Whether it runs something that is handed to it, or imported only as it runs.

    That may be a graph, whose `Command.PARENT` would redirect this node whatever it returns.
    """
    entries = [thing for thing in reach(runnable, stop=_is_users) if _is_users(thing)]
    for thing in filter(_is_users, reach(runnable, collections=True)):
        function, bound = unbind(thing)
        if not function or code.words(function).isdisjoint(_RUNS_IT):
            continue
        if (body := Body.of(function, bound)) is None:
            return True
        strangers = body.imported | {"getattr", "globals", "import_module", "importlib"}
        strangers |= set(body.parameters) if thing in entries else set()
        for node in ast.walk(body.tree):
            is_run = isinstance(node, ast.Attribute) and node.attr in _RUNS_IT
            if is_run and _roots(body, vars(node)["value"], frozenset()) & strangers:
                return True
    return False


def _roots(body: Body, expression: ast.expr, seen: frozenset[str]) -> set[str]:
    """The names that `a.b(c)[d]` starts from, through local assignments."""
    match expression:
        case ast.Name(id=name) if name in body.assigned and name not in seen:
            given = body.assigned[name]
            return {root for each in given for root in _roots(body, each, seen | {name})}
        case ast.Name(id=name):
            return {name}
        case ast.Attribute(inner) | ast.Subscript(inner) | ast.Call(inner) | ast.Await(inner):
            return _roots(body, inner, seen)
    return set()


def _is_users(thing: object) -> bool:
    function = function_of(thing)
    return function is not None and not code.is_framework(function)


def _is_unreadable(thing: object) -> bool:
    """A runnable class of the user's, or a callable that is no Python function."""
    if (pair := sides(thing)) is not None:
        return any(side is not None and function_of(side) is None for side in pair)
    if not isinstance(thing, Runnable) or isinstance(thing, BaseLanguageModel | Pregel):
        return False
    return _is_users(inspect.getattr_static(type(thing), "invoke", None))


class _Reader:
    """Reads expressions in one function. `open_` are the functions and names being read."""

    def __init__(self, open_: frozenset[object]) -> None:
        self._open = open_
        self._is_entry = False
        self._body: Body

    def call(self, callable_: object, *, is_entry: bool = False) -> Returns:
        function, bound = unbind(callable_)
        if function in self._open:
            return Returns()  # a recursive call adds nothing to what the others return
        body = Body.of(function, bound) if function and len(self._open) < _DEEPEST else None
        if body is None or inspect.isgeneratorfunction(function):
            return _OPAQUE
        reader = self._inside(body, function, is_entry)
        return reader.all(body.returned())

    def _inside(self, body: Body, opened: object, is_entry: bool) -> _Reader:
        reader = _Reader(self._open | {opened})
        reader._body, reader._is_entry = body, is_entry
        return reader

    def all(self, expressions: Iterable[ast.expr]) -> Returns:
        return union(map(self.read, expressions))

    def read(self, expression: ast.expr) -> Returns:
        if (value := self._body.constant(expression)) is not MISSING:
            return _of_value(value)
        match expression:
            case ast.Dict() | ast.DictComp() | ast.JoinedStr() | ast.Compare() | ast.UnaryOp():
                return _PLAIN
            case ast.BinOp(left, ast.Add() | ast.Mult(), right):  # these may join lists
                return union([self.read(left), self.read(right), _PLAIN])
            case ast.BinOp():
                return _PLAIN
            case ast.IfExp(_, body, otherwise):
                return self.all([body, otherwise])
            case ast.BoolOp(ast.Or(), [*firsts, last]):
                return union([replace(self.all(firsts), empty=False), self.read(last)])
            case ast.BoolOp(_, values):
                return self.all(values)
            case ast.Await(inner) | ast.Starred(inner) | ast.NamedExpr(_, inner):
                return self.read(inner)
            case ast.List(items) | ast.Tuple(items):
                return self.all(items) if items else Returns(empty=True)
            case ast.ListComp(item):
                return union([self.read(item), Returns(empty=True)])
            case ast.Name(id=name):
                return self._local(name)
            case ast.Subscript(owner, key):
                return self._item(owner, key)
            case ast.Attribute(attr=name):
                return Returns(data=True, keys=frozenset([name]))
            case ast.Call():
                return self._called(expression)
        return _OPAQUE

    def _local(self, name: str) -> Returns:
        body = self._body
        if (body.function, name) in self._open:
            return Returns()
        if name in body.bound_otherwise or not body.is_local(name):
            return _OPAQUE
        reader = self._inside(body, (body.function, name), self._is_entry)
        found = [reader.all(body.assigned.get(name, ()))]
        if name in body.parameters:
            is_state = self._is_entry and name == body.parameters[0]
            found.append(_PLAIN if is_state else _OPAQUE)
        if any(isinstance(each, ast.List | ast.ListComp) for each in body.assigned.get(name, ())):
            found += map(reader._added_to_list, _uses(body, name))
        return union(found)

    def _added_to_list(self, use: ast.AST) -> Returns:
        match use:
            case ast.Call(ast.Attribute(_, "append" | "extend" | "insert"), [*_, added]):
                return self.read(added)
            case ast.Return() | ast.If() | ast.IfExp() | ast.UnaryOp() | ast.BoolOp():
                return Returns()
            case ast.Call(func=ast.Name("len")) | ast.keyword("goto"):
                return Returns()
        return _OPAQUE  # it is handed to something that may add to it

    def _item(self, owner: ast.expr, key: ast.expr) -> Returns:
        table = self._body.constant(owner)
        if isinstance(table, dict | list | tuple) and 0 < len(table) <= _LARGEST_TABLE:
            return union(map(_of_value, table.values() if isinstance(table, dict) else table))
        if isinstance(owner, ast.Dict):
            return self.all(owner.values)
        if isinstance(name := self._body.value(key), str):
            return Returns(data=True, keys=frozenset([name]))
        return union([self.read(owner), _DATA])

    def _called(self, call: ast.Call) -> Returns:
        body = self._body
        callee = body.value(call.func)
        if callee is Command or callee is Send:
            return self._route(call, is_send=callee is Send)
        if any(callee is each for each in (list, tuple, sorted)):
            return union([self.all(call.args), Returns(empty=True)])
        if isinstance(callee, type):
            return _OPAQUE if issubclass(callee, Command | Send | list | tuple) else _PLAIN
        if any(callee is each for each in _PLAIN_BUILTINS):
            return _PLAIN
        if _is_users(callee):
            return self.call(callee)
        match call.func:
            case ast.Name(id=name) if self._is_handler(name):
                return _PLAIN  # what the tool itself returns is read with the tool
            case ast.Attribute(owner, "get") if call.args:
                return union([self._item(owner, call.args[0]), self.all(call.args[1:]), _PLAIN])
            case ast.Attribute(owner, "invoke" | "ainvoke"):
                ran = body.value(owner)
                is_state_graph = isinstance(ran, Pregel) and builder_of(ran)
                return _PLAIN if is_state_graph or isinstance(ran, BaseLanguageModel) else _OPAQUE
            case ast.Attribute(_, method) if method in _GIVES_TEXT + _GIVES_STATE:
                return _PLAIN
        return _OPAQUE

    def _is_handler(self, name: str) -> bool:
        """Whether this is the `handler` of a hook round a tool call."""
        parameters = self._body.parameters
        return self._is_entry and name == "handler" and parameters[1:] == [name]

    def _route(self, call: ast.Call, *, is_send: bool) -> Returns:
        given = {keyword.arg: keyword.value for keyword in call.keywords}
        if None in given or (call.args and not is_send):
            return _OPAQUE
        goto = call.args[0] if call.args else given.get("node" if is_send else "goto")
        where = self.read(goto) if goto else Returns(empty=True)
        graph = self._body.constant(given["graph"]) if "graph" in given else None
        if where.plain or where.data or where.opaque or graph not in (None, Command.PARENT):
            return Returns(targets=frozenset() if graph else where.words, opaque=True)
        return _leading(where.words | where.targets, graph, where.empty)


def _uses(body: Body, name: str) -> list[ast.AST]:
    """What each reading of a local name is part of. For `name.method(...)`, the whole call."""
    parents = {child: n for n in ast.walk(body.tree) for child in ast.iter_child_nodes(n)}
    readings = [
        parents[node]
        for node in parents
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load)
    ]
    return [parents[use] if isinstance(use, ast.Attribute) else use for use in readings]


def _leading(names: frozenset[str], graph: object, may_be_none: bool) -> Returns:
    if graph is None:
        return Returns(targets=names, plain=may_be_none)
    return Returns(parent_targets=names | ({END} if may_be_none else set()))


def _of_value(value: Any) -> Returns:
    if isinstance(value, str | int | Enum):
        return Returns(words=frozenset([plain_name(value)]))
    if isinstance(value, Send):
        return Returns(targets=frozenset([value.node]))
    if isinstance(value, Command):
        if value.graph not in (None, Command.PARENT):
            return _OPAQUE
        where = _of_value(value.goto or ())
        return _leading(where.words | where.targets, value.graph, where.empty)
    if isinstance(value, tuple) or (isinstance(value, list) and value):
        return union(map(_of_value, value[:_LARGEST_TABLE])) if value else Returns(empty=True)
    # An empty list is there to be filled, and a property may give anything.
    return _OPAQUE if isinstance(value, list | property) else _PLAIN
