"""Checking a draft's expressions and prompts, which are written in the `EXTENDED` dialect.

In the tree that comes out, a field of the state is always `state["name"]`, however it was spelt.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from graphstep.common.expressions import EXTENDED, PARSE_ERRORS
from graphstep.errors import InputError
from graphstep.features.builder.metering import constant_value

LONGEST = 2000
DEEPEST = 50
MOST_HOLES = 50
HOLE = re.compile(r"\{\{([^{}\n]{1,200})\}\}|\{([^{}\n]{1,200})\}")
PROSE = re.compile(r"\s*[^\W\d][\w\s.,:;!?'{}，。！？-]*")
"""Words that were typed without their quotes."""

_CONSTANT_WORK = 2000
_OPTIONS = {"sorted": "reverse", "min": "default", "max": "default", "enumerate": "start"}
_FORMAT = re.compile(r"([\w .*-]?[<>=^])?[-+ ]?0?\d{0,2}[,_]?(\.\d{1,2})?[bdefgosx%]?", re.ASCII)
# The code around an expression uses these names, and linters refuse the last three.
_NOT_FOR_ITEMS = {"state", "update", "add_messages", "getattr", "l", "I", "O"}
_NOT_OFFERED: dict[type, str] = {
    ast.Lambda: "`lambda`",
    ast.NamedExpr: "`:=`",
    ast.Starred: "Unpacking with `*`",
    ast.DictComp: "A dict comprehension",
    ast.SetComp: "A set comprehension",
}

_Node = TypeVar("_Node", bound=ast.AST)


class ExpressionError(InputError):
    """An expression or a prompt was refused."""


@dataclass(frozen=True)
class Expression:
    tree: ast.expr
    """Shared through a cache: never change it."""
    reads: tuple[str, ...]


def field_read(name: str) -> ast.expr:
    return ast.Subscript(ast.Name("state", ast.Load()), ast.Constant(name), ast.Load())


def field_of(node: ast.AST) -> str | None:
    """The field that a node of a checked tree reads, if that is all it does."""
    match node:
        case ast.Subscript(ast.Name("state"), ast.Constant(str(name))):
            return name
    return None


@lru_cache(maxsize=8192)
def parse(text: str) -> Expression:
    """Raises `ExpressionError`."""
    if not text.strip():
        raise ExpressionError("This needs a value.")
    if len(text) > LONGEST:
        raise ExpressionError(f"An expression may have at most {LONGEST:,} characters.")
    checker = _Checker()
    with warnings.catch_warnings(action="ignore"):
        try:
            tree = ast.parse(f"({text.strip()}\n)", mode="eval").body
            ast.parse(f"[{text.strip()}\n]", mode="eval")  # Or `a) + (b` would pass.
        except PARSE_ERRORS as error:
            raise ExpressionError(_syntax_message(text, error)) from None
        tree = checker.check(tree, frozenset(), 0)
        _try_constants(tree)
    return Expression(tree, tuple(checker.reads))


def parse_prompt(text: str, fields: Collection[str]) -> Expression:
    """Text with `{field}` holes. `{{name}}` is `{name}`, and other braces are just text."""
    parts: list[ast.expr] = []
    reads: list[str] = []
    plain, end = "", 0
    for match in HOLE.finditer(text):
        escaped, name = match.groups()
        plain, end = plain + text[end : match.start()], match.end()
        if name and is_hole(name, fields):
            reads.append(name)
            parts += [ast.Constant(plain), ast.FormattedValue(field_read(name), -1, None)]
            plain = ""
        else:
            plain += f"{{{escaped}}}" if escaped and is_hole(escaped, fields) else match[0]
    if len(reads) > MOST_HOLES:
        raise ExpressionError(f"A prompt may fill in at most {MOST_HOLES} values.")
    parts.append(ast.Constant(plain + text[end:]))
    return Expression(ast.JoinedStr(parts) if reads else parts[0], tuple(dict.fromkeys(reads)))


def is_hole(name: str, fields: Collection[str]) -> bool:
    return name in fields or name.isidentifier()


class _Checker:
    def __init__(self) -> None:
        self.reads: dict[str, None] = {}

    def check(self, node: ast.expr, items: frozenset[str], depth: int) -> ast.expr:
        """`items` are the names that enclosing comprehensions have bound."""
        if depth > DEEPEST:
            raise ExpressionError(f"An expression may be nested at most {DEEPEST} deep.")

        def one(child: ast.expr) -> ast.expr:
            return self.check(child, items, depth + 1)

        def every(children: Iterable[ast.expr]) -> list[ast.expr]:
            return [one(child) for child in children]

        if (name := field_of(node)) is not None:
            return self._read(name)
        match node:
            case ast.Name(name):
                return node if name in items else self._read(_bare(name))
            case ast.Attribute(ast.Name("state"), name) if not name.startswith("_"):
                return self._read(name)
            case ast.Attribute(value, name):
                return _allowed(ast.Attribute(one(value), name, ast.Load()))
        match _allowed(node):
            case ast.Call() as call:
                return self._call(call, items, depth)
            case ast.BinOp(op=operator) | ast.UnaryOp(op=operator):
                _allowed(operator)
            case ast.Compare(left, ops, others):
                return ast.Compare(one(left), list(map(_comparison, ops, others)), every(others))
            case ast.Dict(keys, values):
                return ast.Dict([*every(_keys(keys))], every(values))
            case ast.JoinedStr(values):
                return _f_string(every(values))
            case ast.FormattedValue(value, conversion, spec):
                if conversion == ord("a"):
                    raise ExpressionError(_why_refused(node))
                return ast.FormattedValue(one(value), conversion, spec and _format_spec(spec))
            case (ast.ListComp(item, loops) | ast.GeneratorExp(item, loops)) as whole:
                checked = []
                for loop in loops:
                    source = one(loop.iter)
                    items |= _bound(loop)
                    checked.append(ast.comprehension(loop.target, source, every(loop.ifs), 0))
                return type(whole)(one(item), checked)
        for name, part in ast.iter_fields(node):
            if isinstance(part, list | ast.expr):
                setattr(node, name, every(part) if isinstance(part, list) else one(part))
        return node

    def _read(self, name: str) -> ast.expr:
        self.reads[name] = None
        return field_read(name)

    def _call(self, node: ast.Call, items: frozenset[str], depth: int) -> ast.expr:
        function = node.func
        if isinstance(function, ast.Attribute):
            function.value = self.check(function.value, items, depth + 1)
        name = _callee(node)
        args = [self.check(each, items, depth + 1) for each in node.args]
        if name == "sum" and len(args) != 1:
            raise ExpressionError("`sum` takes one list of numbers.")
        if name == "format" and len(args) > 1:
            _format_spec(args[1])
        options: list[ast.keyword] = []
        for option in node.keywords:
            if option.arg is None or option.arg != _OPTIONS.get(name) or options:
                raise ExpressionError(f"`{name}` takes no `{option.arg or '**'}` here.")
            options.append(ast.keyword(option.arg, self.check(option.value, items, depth + 1)))
        return ast.Call(function, args, options)


def _bare(name: str) -> str:
    if name == "state":
        raise ExpressionError('Name a field, as in `amount` or `state["amount"]`.')
    if name.startswith("__"):
        raise ExpressionError(f"`{name}` is not available in expressions.")
    return name


def _callee(call: ast.Call) -> str:
    match call.func:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
    raise ExpressionError("Only a function or a method can be called, by its name.")


def _allowed(node: _Node) -> _Node:
    if not EXTENDED.allows(node):
        raise ExpressionError(_why_refused(node))
    return node


def _why_refused(node: ast.AST) -> str:
    match node:
        case ast.Attribute(_, name) if name in EXTENDED.methods:
            return f"`.{name}` needs brackets after it: `.{name}()`."
        case ast.Attribute(_, name):
            return _not_among(name, EXTENDED.attributes or ())
        case ast.Call(ast.Attribute(_, name)):
            return _not_among(name, EXTENDED.methods)
        case ast.Call():
            return _not_among(_callee(node), EXTENDED.functions)
        case ast.operator() | ast.unaryop():
            return "The operators are + - * / // % **, `and`, `or` and `not`."
    what = _NOT_OFFERED.get(type(node), "This kind of Python")
    return f"{what} is not part of expressions. A Python node can use it."


def _not_among(name: str, offered: Iterable[str]) -> str:
    if name in ("format", "format_map"):
        return 'To fill in text, write f"Hello {name}".'
    return f"`{name}` is not available here. These are: {', '.join(sorted(offered))}."


def _comparison(op: ast.cmpop, other: ast.expr) -> ast.cmpop:
    """`is` goes with None and with nothing else, whichever of the two was typed."""
    is_none = isinstance(other, ast.Constant) and other.value is None
    if isinstance(op, ast.Eq | ast.Is):
        return ast.Is() if is_none else ast.Eq()
    if isinstance(op, ast.NotEq | ast.IsNot):
        return ast.IsNot() if is_none else ast.NotEq()
    return op


def _keys(keys: list[ast.expr | None]) -> list[ast.expr]:
    given = [key for key in keys if key is not None]
    constants = [key.value for key in given if isinstance(key, ast.Constant)]
    if len(given) < len(keys):
        raise ExpressionError("Unpacking with `**` is not part of expressions.")
    if len(set(constants)) < len(constants):
        raise ExpressionError("A key is given twice.")
    return given


def _f_string(parts: list[ast.expr]) -> ast.expr:
    texts = [str(part.value) for part in parts if isinstance(part, ast.Constant)]
    if len(parts) - len(texts) > MOST_HOLES:
        raise ExpressionError(f"An f-string may fill in at most {MOST_HOLES} values.")
    return ast.Constant("".join(texts)) if len(texts) == len(parts) else ast.JoinedStr(parts)


def _format_spec(spec: ast.expr) -> ast.expr:
    text = _f_string(spec.values) if isinstance(spec, ast.JoinedStr) else spec
    match text:
        case ast.Constant(str(value)) if _FORMAT.fullmatch(value):
            return text
    raise ExpressionError("A format is written out, like `.2f` or `>10`, with numbers below 100.")


def _bound(loop: ast.comprehension) -> frozenset[str]:
    targets = loop.target.elts if isinstance(loop.target, ast.Tuple) else [loop.target]
    names = [each.id for each in targets if isinstance(each, ast.Name)]
    if loop.is_async or len(names) < len(targets):
        raise ExpressionError("After `for` comes a name, or several with commas.")
    for name in names:
        if name in _NOT_FOR_ITEMS | EXTENDED.functions or name.startswith("__"):
            raise ExpressionError(f"Pick another name than `{name}` to go after `for`.")
    return frozenset(names)


def _constants(node: ast.AST) -> tuple[bool, list[ast.expr]]:
    """Whether a part reads nothing, and the largest such calculations in it."""
    parts = [_constants(child) for child in ast.iter_child_nodes(node)]
    reads = isinstance(node, ast.Name) and node.id not in EXTENDED.functions
    is_constant = not (reads or isinstance(node, ast.JoinedStr)) and all(each for each, _ in parts)
    if is_constant and isinstance(node, ast.BinOp | ast.Call):
        return True, [node]
    return is_constant, [found for _, inner in parts for found in inner]


def _try_constants(tree: ast.expr) -> None:
    """Refuse at once the arithmetic that would fail whatever the state holds."""
    for text in map(ast.unparse, _constants(tree)[1]):
        try:
            constant_value(text, _CONSTANT_WORK)
        except Exception as error:
            reason = str(error).removesuffix(".")
            raise ExpressionError(f"`{text[:60]}` cannot be used: {reason}.") from None


def _syntax_message(text: str, error: BaseException) -> str:
    reason = getattr(error, "msg", "it is nested too deeply, or holds a null character")
    if re.search("[“”‘’]", text) and "character" in reason:
        return 'Text goes in straight quotes, like "this".'
    if re.search(r"(?<![=!<>])=(?!=)", text) and "syntax" in reason:
        return "To compare, write `==`. A single `=` has no place in an expression."
    if PROSE.fullmatch(text):
        return 'This is not an expression. Text goes in quotes: "Hello", or f"Hello {name}".'
    return f"This is not an expression: {re.sub(r' [(]detected .*', '', reason).rstrip('.?')}."
