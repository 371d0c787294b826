"""A checked expression as source text, for Python 3.11 and later, in ruff's style."""

from __future__ import annotations

import ast
import keyword
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from graphstep.features.builder.expressions import field_of
from graphstep.features.codegen.python import Code, quoted

Reader = Callable[[str], ast.expr]
"""How a field is read, in the place where an expression is going."""

_PIECE = 76


def is_plain(name: str) -> bool:
    """Whether Python would take this as a name, and as just this name."""
    is_normal = unicodedata.normalize("NFKC", name) == name
    return name.isidentifier() and is_normal and not keyword.iskeyword(name)


def value(tree: ast.expr, read: Reader) -> object:
    """An expression as data, so that `Module.statement` can spread a list or a text over lines."""
    match tree:
        case ast.Constant(constant):
            return constant
        case ast.List(items):
            return [value(each, read) for each in items]
        case ast.Dict(keys, values):
            pairs = zip(filter(None, keys), values, strict=True)
            return {code(key, read): value(each, read) for key, each in pairs}
    return code(tree, read)


def code(tree: ast.expr, read: Reader) -> Code:
    tree = _FieldReads(read).visit(_ToolCalls().visit(tree))
    text = _text(tree)
    is_simple = len(text) <= _PIECE and " for " not in text
    return Code(text) if is_simple else Code(text, None, *_broken(tree))


def as_typed(tree: ast.expr, read: Reader) -> str:
    """The expression as a user would write it, so that it can be checked again."""
    return _text(_FieldReads(read).visit(tree))


class _Rewriting(ast.NodeVisitor):
    """Makes a new tree, where `ast.NodeTransformer` would change the cached one."""

    def generic_visit(self, node: ast.AST) -> Any:
        return type(node)(**{name: self._part(part) for name, part in ast.iter_fields(node)})

    def _part(self, part: object) -> object:
        if isinstance(part, list):
            return [self._part(each) for each in part]
        return self.visit(part) if isinstance(part, ast.AST) else part


class _ToolCalls(_Rewriting):
    """Reads `.tool_calls` with a default, because only a model's messages have that attribute."""

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        node = self.generic_visit(node)
        asking = [node.value, ast.Constant(node.attr), ast.List([])]
        return ast.Call(ast.Name("getattr"), asking, []) if node.attr == "tool_calls" else node


@dataclass
class _FieldReads(_Rewriting):
    read: Reader

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        name = field_of(node)
        return self.generic_visit(node) if name is None else self.read(name)


@dataclass
class _Spelling(_Rewriting):
    """Puts our own spelling, as a name, where `ast.unparse` would choose another."""

    quote: Callable[[str], str]

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return ast.Name(self.quote(node.value)) if isinstance(node.value, str) else node

    def visit_Call(self, node: ast.Call) -> Any:
        node = self.generic_visit(node)
        if len(node.args) == 1 and isinstance(node.args[0], ast.GeneratorExp) and not node.keywords:
            node.args = [ast.Name(ast.unparse(node.args[0])[1:-1])]
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Any:
        if segments := _segments(node):
            return ast.Name(_literal(segments))
        # Python 3.11 allows no backslash, and not every quote, between the braces.
        parts = [self.visit(_as_call(part)) for part in node.values if not _is_empty(part)]
        total = parts[0]
        for part in parts[1:]:
            total = ast.BinOp(total, ast.Add(), part)
        return total


def _text(tree: ast.AST, quote: Callable[[str], str] = quoted) -> str:
    return ast.unparse(_Spelling(quote).visit(tree)).strip()


def _is_empty(part: ast.expr) -> bool:
    return isinstance(part, ast.Constant) and not part.value


def _as_call(part: ast.expr) -> ast.expr:
    if not isinstance(part, ast.FormattedValue):
        return part
    shown = ast.Call(ast.Name("repr" if part.conversion == ord("r") else "str"), [part.value], [])
    if part.format_spec is None:
        return shown
    inner = part.value if part.conversion == -1 else shown
    return ast.Call(ast.Name("format"), [inner, part.format_spec], [])


def _segments(node: ast.JoinedStr) -> list[tuple[str, bool]] | None:
    """An f-string's words and holes, each with whether it is a hole. None if it cannot be one."""
    segments = []
    for part in node.values:
        if isinstance(part, ast.Constant):
            words = re.findall(r"[^ \n]{1,30}[ \n]?|[ \n]", str(part.value))
            segments += [(word, False) for word in words]
        elif isinstance(part, ast.FormattedValue):
            hole = _text(part.value, repr)
            if hole.startswith("{") or re.search(r'["\\#]', hole):
                return None
            hole += f"!{chr(part.conversion)}" if part.conversion != -1 else ""
            hole += (
                f":{part.format_spec.value!s}" if isinstance(part.format_spec, ast.Constant) else ""
            )
            segments.append((f"{{{hole}}}", True))
    return segments


def _literal(segments: list[tuple[str, bool]]) -> str:
    if not any(is_hole for _, is_hole in segments):
        return quoted("".join(text for text, _ in segments))
    escapes = {'"': '\\"', "{": "{{", "}": "}}"}
    spelt = (
        text if is_hole else "".join(escapes.get(each) or repr(each)[1:-1] for each in text)
        for text, is_hole in segments
    )
    return f'f"{"".join(spelt)}"'


def _lines(segments: list[tuple[str, bool]]) -> Iterator[str]:
    line: list[tuple[str, bool]] = []
    for segment in segments:
        if line and (line[-1][0].endswith("\n") or len(_literal([*line, segment])) > _PIECE):
            yield _literal(line)
            line = []
        line.append(segment)
    yield _literal(line)


def _is_sum(tree: ast.expr) -> bool:
    return isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.Add)


def _broken(tree: ast.expr) -> tuple[tuple[str, ...], str, str]:
    """The lines that a long expression is broken into, and the brackets around them."""

    loose: tuple[type, ...] = (ast.BoolOp, ast.IfExp)
    if _is_sum(tree):
        loose += (ast.Compare, ast.UnaryOp)

    def operand(node: ast.expr) -> str:
        return f"({_text(node)})" if isinstance(node, loose) else _text(node)

    def loop(node: ast.ListComp | ast.GeneratorExp) -> tuple[str, ...]:
        return _text(node.elt), *map(_text, node.generators)

    match tree:
        case ast.JoinedStr() if segments := _segments(tree):
            return tuple(_lines(segments)), "(", ")"
        case ast.BoolOp(op, [first, *rest]):
            word = "and" if isinstance(op, ast.And) else "or"
            return (operand(first), *(f"{word} {operand(each)}" for each in rest)), "(", ")"
        case ast.IfExp(test, body, otherwise):
            return (operand(body), f"if {operand(test)}", f"else {_text(otherwise)}"), "(", ")"
        case ast.BinOp(left, ast.Add(), right):
            terms = _broken(left)[0] if _is_sum(left) else (operand(left),)
            last = ast.BinOp(ast.Name(""), ast.Add(), right)
            return (*terms, _text(last)), "(", ")"
        case ast.ListComp():
            return loop(tree), "[", "]"
        case ast.Call(ast.Name(name), [ast.GeneratorExp() as inner], []):
            return loop(inner), f"{name}(", ")"
    return (), "(", ")"
