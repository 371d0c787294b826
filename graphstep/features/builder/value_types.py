"""The types that an expression can give, and where its types do not go together.

A type is stood for by a tiny sample of it, and each operation is tried on samples, so Python itself
says what works. What a `list` or an `object` holds is `UNKNOWN`, which goes with everything.
"""

from __future__ import annotations

import ast
import builtins
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any

from graphstep.features.builder.expressions import field_of

Samples = list[Any]
"""One sample of each type that a value may have."""

UNKNOWN: Any = ...
_MOST_SAMPLES, _MOST_TRIES, _DEEPEST = 6, 64, 3
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: lambda left, right: divmod(left, right)[1],  # `%` on text is refused
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


@dataclass(eq=False)
class _Message:
    content = text = type = "1"
    id = name = UNKNOWN


@dataclass(eq=False)
class _Generator:
    items: Samples

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items * 2)


SAMPLES: dict[str, Any] = {
    "text": "1",
    "integer": 1,
    "number": 1.5,
    "boolean": True,
    "texts": ["1"],
    "list": [UNKNOWN],
    "object": {"1": UNKNOWN},
    "messages": [_Message()],
}
"""A sample of each type of field."""
_KINDS = {str: "text", int: "integer", float: "number", bool: "boolean", dict: "object"}
_OTHERS = {type(None): "None", _Message: "a message", _Generator: "a generator"}


def kind_of(sample: Any) -> str:
    """The type of field that holds such a value, or else what to call it."""
    if isinstance(sample, list):
        kinds = {type(each) for each in sample}
        return "texts" if kinds == {str} else "messages" if kinds == {_Message} else "list"
    return (_KINDS | _OTHERS).get(type(sample)) or f"a {type(sample).__name__}"


def fits(value: Any, kind: str) -> bool:
    """Whether a field of this type can hold a sample, or a value of JSON."""
    if value is UNKNOWN:
        return True
    if kind not in ("texts", "list", "messages"):
        return kind_of(value) in (kind, "integer" if kind == "number" else kind)
    holds = {"texts": str, "list": object, "messages": (_Message, str, dict, tuple)}[kind]
    return isinstance(value, list) and all(e is UNKNOWN or isinstance(e, holds) for e in value)  # type: ignore[arg-type]


def kind_for(samples: Samples) -> str | None:
    """The narrowest type of field that holds all of these, if they are known and there is one."""
    known = [each for each in samples if each is not UNKNOWN]
    kinds = [*map(kind_of, known), "list"] if known else []
    return next((k for k in kinds if k in SAMPLES and all(fits(e, k) for e in known)), None)


@dataclass
class Typing:
    """Works out the types of checked expressions, and notes those that do not go together."""

    fields: Mapping[str, Samples]
    problems: list[str] = field(default_factory=list)
    _items: dict[str, Samples] = field(default_factory=dict)

    def of(self, node: ast.expr) -> Samples:
        return _distinct(self._of(node))

    def items(self, samples: Samples) -> Samples:
        """What a loop over such a value meets."""
        lists = self._tried("A loop", list, samples)
        return _distinct(each for one in lists for each in ([one] if one is UNKNOWN else one))

    def _of(self, node: ast.expr) -> Samples:
        if (name := field_of(node)) is not None:
            return self.fields.get(name, [UNKNOWN])
        match node:
            case ast.Constant(value):
                return [value]
            case ast.Name(name):
                return self._items[name]
            case ast.List(parts) | ast.Set(parts):
                held = [each for part in parts for each in self.of(part)]
                return [held] if isinstance(node, ast.List) else self._tried("A set", set, [held])
            case ast.Tuple(parts):
                return [*islice(product(*map(self.of, parts)), _MOST_TRIES)]
            case ast.Dict(keys, values):
                held = _distinct(each for value in values for each in self.of(value))
                for key in filter(None, keys):
                    self._tried("A key", lambda each: {each}, self.of(key))
                # Which key holds what is not followed.
                return [{"1": held[0] if len(held) == 1 else UNKNOWN}]
            case ast.JoinedStr(parts):
                for part in parts:
                    self.of(part)
                return ["1"]
            case ast.FormattedValue(value, conversion, spec):
                shown = self.of(value)
                return self._formatted(shown if conversion == -1 else ["1"], spec)
            case ast.UnaryOp(ast.Not(), operand):
                self.of(operand)
                return [True]
            case ast.UnaryOp(op, operand):
                return self._tried("A sign", _OPERATORS[type(op)], self.of(operand))
            case ast.BinOp(left, op, right):
                sign = ast.unparse(ast.BinOp(ast.Name(""), op, ast.Name(""))).strip()
                found = self._tried(
                    f"The operator `{sign}`", _OPERATORS[type(op)], *map(self.of, (left, right))
                )
                may_divide = isinstance(op, ast.Pow) and not isinstance(right, ast.Constant)
                return [1.5] if may_divide else found
            case ast.BoolOp(op, parts):
                *first, last = map(self.of, parts)
                is_or = isinstance(op, ast.Or)
                return [e for some in first for e in some if not (is_or and e is None)] + last
            case ast.IfExp(test, first_branch, second_branch):
                self.of(test)
                return self.of(first_branch) + self.of(second_branch)
            case ast.Compare(left, ops, others):
                sides = [self.of(each) for each in (left, *others)]
                for comparison, before, after in zip(ops, sides, sides[1:], strict=False):
                    self._compare(comparison, before, after)
                return [True]
            case ast.Attribute(value, "tool_calls"):
                self.of(value)
                return [[SAMPLES["object"]]]
            case ast.Attribute(value, name):
                return self._tried(f"`.{name}`", operator.attrgetter(name), self.of(value))
            case ast.Subscript(value, index):
                return self._part(self.of(value), index)
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                outer = dict(self._items)
                for loop in loops:
                    self._bind(loop.target, self.items(self.of(loop.iter)) or [UNKNOWN])
                    for condition in loop.ifs:
                        self.of(condition)
                held, self._items = self.of(item), outer
                return [held if isinstance(node, ast.ListComp) else _Generator(held)]
            case ast.Call():
                return self._call(node)
        return [UNKNOWN]

    def _tried(self, what: str, operation: Callable[..., Any], *operands: Samples) -> Samples:
        found = []
        for given in islice(product(*operands), _MOST_TRIES):
            try:
                found.append(UNKNOWN if UNKNOWN in given else _shrunk(operation(*given)))
            except (TypeError, AttributeError) as error:
                if "ellipsis" not in str(error):  # the type of `UNKNOWN`, inside a container
                    kinds = " and ".join(map(kind_of, given)) or "nothing"
                    self.problems.append(f"{what} does not work on {kinds}.")
                found.append(UNKNOWN)
            except (ValueError, LookupError, ArithmeticError):  # That depends on the real values.
                found.append(UNKNOWN)
        return found

    def _formatted(self, samples: Samples, spec: ast.expr | None) -> Samples:
        text = str(spec.value) if isinstance(spec, ast.Constant) else ""

        def formatted(sample: Any) -> str:
            try:
                return format(sample, text)
            except ValueError as error:
                raise TypeError from error

        self._tried(f"The format `{text}`", formatted, samples)
        return ["1"]

    def _compare(self, op: ast.cmpop, left: Samples, right: Samples) -> None:
        if isinstance(op, ast.In | ast.NotIn):
            self._tried("`in`", lambda item, whole: item in whole, left, right)
            if all(isinstance(each, list | tuple | set) for each in right):
                self._compare(ast.Eq(), left, self.items(right))
        elif isinstance(op, ast.Eq | ast.NotEq):
            ours, theirs = ({_family(each) for each in side} for side in (left, right))
            if ours and theirs and not ours & theirs and type(UNKNOWN) not in ours | theirs:
                kinds = f"{kind_of(left[0])} with {kind_of(right[0])}"
                self.problems.append(f"This compares {kinds}, which are never equal.")
        elif not isinstance(op, ast.Is | ast.IsNot):
            self._tried("Comparing by size", _ordered, left, right)

    def _part(self, wholes: Samples, index: ast.expr) -> Samples:
        if isinstance(index, ast.Slice):
            ends = [self.of(e) if e else [None] for e in (index.lower, index.upper, index.step)]
            self._tried("A slice", _sliced, wholes, *ends)
            return [UNKNOWN if isinstance(each, tuple) else each for each in wholes]

        def parts(whole: Any, key: Any) -> Samples:
            if isinstance(whole, dict):
                return [whole.get(key, whole["1"])]
            if isinstance(whole, tuple) and isinstance(index, ast.Constant):
                return [whole[index.value]]  # type: ignore[index]
            return [whole[key - 1 if isinstance(key, int) else key], *whole]

        return self.items(self._tried("`[…]`", parts, wholes, self.of(index))) or [UNKNOWN]

    def _bind(self, target: ast.expr, samples: Samples) -> None:
        if isinstance(target, ast.Name):
            self._items[target.id] = samples
            return
        names = vars(target)["elts"]
        for place, name in enumerate(names):
            self._items[name.id] = [
                part
                for each in samples
                for is_row in [isinstance(each, tuple) and len(each) == len(names)]
                for part in ([each[place]] if is_row else self.items([each]) or [UNKNOWN])
            ]

    def _call(self, node: ast.Call) -> Samples:
        given = [self.of(each) for each in node.args]
        options = {each.arg: self.of(each.value) for each in node.keywords}
        if isinstance(node.func, ast.Attribute):
            name, owners = node.func.attr, self.of(node.func.value)
            found = self._tried(
                f"`.{name}()`", lambda owner, *rest: getattr(owner, name)(*rest), owners, *given
            )
            if name == "get":
                held = [each["1"] for each in owners if isinstance(each, dict)] or [UNKNOWN]
                return held if UNKNOWN in held else held + (given[1] if given[1:] else [None])
            return ["1"] if name == "join" else found
        name = vars(node.func)["id"]
        if name == "format" and len(given) == 2:
            return self._formatted(given[0], node.args[1])
        found = self._tried(f"`{name}()`", getattr(builtins, name), *given)
        if name in ("min", "max", "sorted") and given:
            held = [e for some in given for e in some] if given[1:] else self.items(given[0])
            self._compare(ast.Lt(), held, held)
            if name != "sorted":
                return held + options.get("default", []) or [UNKNOWN]
        certain = {"len": 1, "int": 1, "float": 1.5, "str": "1", "repr": "1", "range": range(2)}
        certain |= dict.fromkeys(("any", "all", "bool"), True)
        return [certain[name]] if name in certain else found


def _sliced(whole: Any, *ends: Any) -> Any:
    if isinstance(whole, dict):  # It would take the slice for a key.
        raise TypeError
    return whole[slice(*ends)]


def _ordered(left: Any, right: Any) -> bool:
    """Samples are equal where real values would not be, so each pair of items is compared too."""
    if isinstance(left, list) and isinstance(right, list):
        return sum(_ordered(*pair) for pair in product(left, right)) > 0
    if isinstance(left, tuple) and isinstance(right, tuple):
        return sum(map(_ordered, left, right)) > 0
    return bool(left < right)


def _family(sample: Any) -> type:
    return float if isinstance(sample, int) else type(sample)


def _distinct(samples: Iterable[Any], depth: int = 0) -> Samples:
    found = {repr(each): each for each in (_shrunk(sample, depth) for sample in samples)}
    return list(found.values()) if len(found) <= _MOST_SAMPLES else [UNKNOWN]


def _shrunk(value: Any, depth: int = 0) -> Any:
    """The sample of a value's type. Samples stay tiny, whatever is done to them."""
    if depth > _DEEPEST or (isinstance(value, tuple) and len(value) > _MOST_SAMPLES):
        return UNKNOWN
    match value:
        case str() | int() | float():
            return SAMPLES[kind_of(value)]
        case list() | set():
            return type(value)(_distinct(value, depth + 1))
        case tuple():
            return tuple(_shrunk(each, depth + 1) for each in value)
        case dict():
            return {"1": _shrunk(value["1"], depth + 1)}
        case Iterator() | _Generator():
            return _Generator(_distinct(value, depth + 1))
    return value
