"""Limits on the work that a draft's expressions may do in the worker.

Their source stays plain Python. As it is compiled here, each operation is first made to pay for
the size of its operands, which no check of the text could know: `a * b` is harmless until the
state holds a text and a billion.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator, Sized
from types import CodeType
from typing import Any

from graphstep.common.expressions import EXTENDED

WORK = 1_000_000
"""What one task may spend. An item of a list costs 1, and so do 50 characters."""
_CHARACTERS = 50
_WHEN_SPLIT = 5
"""Characters for the same price, where each may become an object."""
_MOST_BITS = 4096
_MOST_PLACES = 100
_SEND = 100

_INSTANT = {"bool", "get", "items", "keys", "len", "range", "values"}
_SPLITTING = {"all", "any", "join", "list", "max", "min", "sorted", "split", "splitlines"}
_OPERATORS: dict[type, str] = {ast.Mult: "times", ast.Pow: "power", ast.Mod: "remainder"}
_METER, _FACTORY = "__meter__", "__new_meter__"


class TooMuchWork(ArithmeticError):
    """An expression would hold the worker."""


class Meter:
    def __init__(self, work: int = WORK) -> None:
        self._left = work

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise TooMuchWork("This takes more work, or makes a larger value, than a draft may.")

    def weigh(self, value: Any, copies: int = 1, characters: int = _CHARACTERS) -> Any:
        """Pay for a value and all that it holds."""
        waiting = [value]
        while waiting:
            item = waiting.pop()
            if isinstance(item, str | bytes):
                self.spend(copies * len(item) // characters)
            elif isinstance(item, int):
                _limit_bits(item.bit_length())
                self.spend(copies * (item.bit_length() // 128))
            elif isinstance(item, Collection):
                self.spend(copies * _length(item))
                waiting += item
                if isinstance(item, dict):
                    waiting += item.values()
            elif hasattr(item, "__dict__"):  # a message
                waiting.append(vars(item))
        return value

    def searched(self, container: Any) -> Any:
        return container if isinstance(container, dict | set) else self.weigh(container)

    def each(self, items: Iterable[Any], price: int) -> Iterator[Any]:
        for item in items:
            self.spend(price)
            yield item

    def times(self, left: Any, right: Any) -> Any:
        for repeated, count in ((left, right), (right, left)):
            if isinstance(repeated, Sized) and isinstance(count, int):
                self.weigh(repeated, max(count, 0))
        return left * right

    def power(self, base: Any, exponent: Any) -> Any:
        if isinstance(base, int) and isinstance(exponent, int):
            _limit_bits(base.bit_length() * exponent // 2)
        return self.weigh(base**exponent)

    def remainder(self, left: Any, right: Any) -> Any:
        if isinstance(left, str | bytes):
            raise TypeError('`%` is for numbers. To fill in text, write f"Hello {name}".')
        return left % right

    def call(self, function: Any, name: str, /, *args: Any, **options: Any) -> Any:
        """Call a function of the dialect, or one of its methods as bound to its value."""
        owner = function.__self__ if name in EXTENDED.methods else None
        if name == "get":
            self.weigh(args[:1])
        elif name not in _INSTANT:
            if name == "join":
                args = tuple(list(each) if isinstance(each, Iterator) else each for each in args)
            self.weigh((owner, *args), 1, _WHEN_SPLIT if name in _SPLITTING else _CHARACTERS)
            self._foresee(name, owner, args)
        return function(*args, **options)

    def _foresee(self, name: str, owner: Any, args: tuple[Any, ...]) -> None:
        """Pay for the calls that cost more than their operands."""
        match name, args:
            case "join", (Sized() as items,):
                self.weigh(owner, len(items))
            case "replace", (old, new, *_):
                self.weigh(new, owner.count(old))
            case "strip" | "lstrip" | "rstrip", (Sized() as unwanted,):
                self.weigh(owner, len(unwanted) // _CHARACTERS)
            case "round", (_, int(places)) if abs(places) > _MOST_PLACES:
                raise TooMuchWork(f"`round` takes at most {_MOST_PLACES} places.")
            case "enumerate" | "zip" | "reversed", _:
                self.weigh(args, 1, _WHEN_SPLIT)


def _length(items: Sized) -> int:
    try:
        return len(items)
    except OverflowError:  # of a range
        return WORK + 1


def _limit_bits(bits: int) -> None:
    if bits > _MOST_BITS:
        raise TooMuchWork("This makes a number of more than a thousand digits.")


def _metered(method: str, *args: ast.expr | int | str) -> ast.Call:
    given = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in args]
    return ast.Call(ast.Attribute(ast.Name(_METER, ast.Load()), method, ast.Load()), given, [])


def _weighed(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.Starred):
        return ast.Starred(_weighed(node.value), node.ctx)
    if isinstance(node, ast.Constant) and len(str(node.value)) < _CHARACTERS:
        return node
    return ast.copy_location(_metered("weigh", node), node)


class _Charging(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        price = 1 + len(list(ast.walk(node))) // 5 if hasattr(node, "generators") else 0
        self.generic_visit(node)
        return ast.copy_location(self._charged(node, price), node)

    def _charged(self, node: ast.AST, price: int) -> ast.AST:
        match node:
            case ast.BinOp(left, op, right):
                node.left, node.right = _weighed(left), _weighed(right)
                if type(op) in _OPERATORS:
                    return _metered(_OPERATORS[type(op)], node.left, node.right)
            case ast.Compare(left, ops, others):
                node.left = _weighed(left)
                node.comparators = [_weighed(each) for each in others]
                if isinstance(ops[-1], ast.In | ast.NotIn):
                    node.comparators[-1] = _metered("searched", others[-1])
            case ast.Call(ast.Name("Send")):
                return ast.BoolOp(ast.Or(), [_metered("spend", _SEND), node])
            case ast.Call(ast.Name(name)) if name in EXTENDED.functions:
                node.func, node.args = _through_meter(node, name)
            case ast.Call(ast.Attribute(_, name)) if name in EXTENDED.methods:
                node.func, node.args = _through_meter(node, name)
            case ast.Attribute(value, "text") | ast.FormattedValue(value):
                node.value = _weighed(value)
            case ast.Subscript(_, ast.Slice()):
                return _weighed(node)
            case ast.Subscript(_, key):
                node.slice = _weighed(key)
            case ast.List(items, ast.Load()) | ast.Tuple(items, ast.Load()) | ast.Set(items):
                node.elts = [_weighed(each) for each in items]
            case ast.Dict(keys, values):
                node.keys = [key and _weighed(key) for key in keys]
                node.values = [_weighed(each) for each in values]
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                node.elt = _weighed(item)
                for loop in loops:
                    loop.iter = _metered("each", loop.iter, price)
        return node


def _through_meter(call: ast.Call, name: str) -> tuple[ast.expr, list[ast.expr]]:
    wrapped = _metered("call", call.func, name, *call.args)
    return wrapped.func, wrapped.args


def meter_functions(module: ast.Module, names: Collection[str]) -> dict[str, object]:
    """Meter the functions of these names, as `outer.inner`. Returns the globals that they need."""

    def visit(body: list[ast.stmt], prefix: str) -> None:
        for function in body:
            if not isinstance(function, ast.FunctionDef):
                continue
            if prefix + function.name not in names:
                visit(function.body, f"{prefix}{function.name}.")
                continue
            fresh = ast.Call(ast.Name(_FACTORY, ast.Load()), [], [])
            opening = ast.Assign([ast.Name(_METER, ast.Store())], fresh)
            function.body = [opening, *map(_Charging().visit, function.body)]

    visit(module.body, "")
    ast.fix_missing_locations(module)
    return {_FACTORY: Meter}


def constant_value(text: str, work: int) -> object:
    """The value of a checked expression that reads nothing."""
    tree = ast.fix_missing_locations(_Charging().visit(ast.parse(text, mode="eval")))
    code: CodeType = compile(tree, "<expression>", "eval")
    return eval(code, {_METER: Meter(work)})
