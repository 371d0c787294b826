"""How a file spells the `middleware` of one call, read from its text without running any of it."""

from __future__ import annotations

import ast
import io
import tokenize
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

_SCOPES = (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_NEEDS_NO_BRACKETS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.ListComp)
INDENT = "    "


@dataclass(frozen=True)
class Item:
    """An entry of a list: one layer, or with `*` any number of them."""

    text: str
    size: int | None = 1
    """How many layers it stands for, if the text alone tells."""
    inner: tuple[Item, ...] | None = None
    """Entries that mean the same in its place, such as those of the list that it names."""
    call: str = ""
    """For one layer, the call that makes it, in words that mean the same in its place."""
    above: tuple[str, ...] = ()
    """The comments on the lines before it."""
    beside: str = ""


@dataclass(frozen=True)
class WrittenList:
    """The text that gives a call its layers: its argument, or the variable that this names."""

    head: str
    """What stands before the `=`."""
    line: int
    text: str
    items: tuple[Item, ...]
    is_variable: bool = False


class SourceFile:
    def __init__(self, text: str) -> None:
        """Raises `SyntaxError` or `ValueError` for a text that is no Python."""
        self._text, self._tree = text, ast.parse(text)
        nodes = list(ast.walk(self._tree))
        self._parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self._calls = [node for node in nodes if isinstance(node, ast.Call)]
        self._bindings: defaultdict[tuple[ast.AST, str], list[ast.AST]] = defaultdict(list)
        self._reads: defaultdict[str, list[ast.Name]] = defaultdict(list)
        for node in nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self._reads[node.id].append(node)
            for name in _names_bound_by(node):
                scopes = list(self._scopes(node))
                for scope in scopes if isinstance(node, ast.Global | ast.Nonlocal) else scopes[:1]:
                    self._bindings[scope, name].append(node)
        tokens = tokenize.generate_tokens(io.StringIO(text).readline)
        self._comments = {t.start[0]: t.string for t in tokens if t.type == tokenize.COMMENT}

    def has_name(self, name: str) -> bool:
        """Whether the top level of the file defines or imports a name."""
        return (self._tree, name) in self._bindings

    def middleware_at(self, line: int) -> WrittenList | None:
        """What the call on a line is given as `middleware`, if just one call there is."""
        given = [
            keyword
            for call in self._calls
            if line in (call.lineno, call.func.end_lineno)
            for keyword in call.keywords
            if keyword.arg == "middleware"
        ]
        if len(given) != 1:
            return None
        keyword, value = given[0], given[0].value
        definition = self._definition(value) if isinstance(value, ast.Name) else None
        if definition and isinstance(value, ast.Name) and self._uses(value) == [value]:
            statement, head = self._parents[definition], value.id
            if isinstance(statement, ast.AnnAssign):
                head += f": {self._segment(statement.annotation, '')}"
            items = tuple(self._items(definition, definition))
            text = self._segment(definition, "")
            return WrittenList(head, statement.lineno, text, items, is_variable=True)  # type: ignore[attr-defined]
        items = tuple(self._items(value, value))
        return WrittenList("middleware", keyword.lineno, self._segment(value, ""), items)

    def _items(self, node: ast.expr, place: ast.AST) -> Iterator[Item]:
        """The entries of an expression for several layers, in words that hold at `place`."""
        match node:
            case ast.List(entries) | ast.Tuple(entries) if not _holds(node, ast.NamedExpr):
                ends = [node.lineno, *(each.end_lineno or 0 for each in entries)]
                starts = [*(each.lineno for each in entries[1:]), node.end_lineno]
                for entry, last_end, next_start in zip(entries, ends, starts, strict=False):
                    lines = range(last_end + 1, entry.lineno)
                    end = entry.end_lineno or 0
                    yield replace(
                        self._item(entry, place),
                        above=tuple(self._comments[n] for n in lines if n in self._comments),
                        beside="" if end == next_start else self._comments.get(end, ""),
                    )
            case ast.BinOp(left, ast.Add(), right):
                yield from self._items(left, place)
                yield from self._items(right, place)
            case _:
                yield self._spread(node, place)

    def _item(self, node: ast.expr, place: ast.AST) -> Item:
        if isinstance(node, ast.Starred):
            return self._spread(node.value, place)
        made = self._stand_in(node, place) or node
        call = self._segment(made) if isinstance(made, ast.Call) else ""
        return Item(self._segment(node), call=call)

    def _spread(self, node: ast.expr, place: ast.AST) -> Item:
        text = self._segment(node)
        text = f"*{text}" if isinstance(node, _NEEDS_NO_BRACKETS) else f"*({text})"
        meant = self._stand_in(node, place)
        if not isinstance(meant, ast.List | ast.Tuple | ast.BinOp):
            return Item(text, None)
        inner = tuple(self._items(meant, place))
        sizes = [each.size for each in inner]
        return Item(text, None if None in sizes else sum(filter(None, sizes)), inner)

    def _stand_in(self, node: ast.expr, place: ast.AST) -> ast.expr | None:
        """What a name or a call with no arguments stands for, if that means the same at `place`."""
        if (meant := self._definition(node)) is None:
            return None
        own = set(ast.walk(meant))
        for name in (each for each in own if isinstance(each, ast.Name)):
            scope = self._scope_of(name.id, name)
            is_steady = scope is None or len(self._bindings[scope, name.id]) == 1
            if scope not in own and not (is_steady and scope is self._scope_of(name.id, place)):
                return None
        return meant

    def _definition(self, node: ast.expr) -> ast.expr | None:
        """The one value of a variable that is only passed on, or all that a function returns."""
        name = (
            node.func if isinstance(node, ast.Call) and not (node.args or node.keywords) else node
        )
        if not isinstance(name, ast.Name) or (scope := self._scope_of(name.id, name)) is None:
            return None
        bindings = self._bindings[scope, name.id]
        if len(bindings) != 1:
            return None
        match bindings[0] if isinstance(node, ast.Call) else self._parents[bindings[0]]:
            case ast.FunctionDef(body=body, decorator_list=[]) as function if node is not name:
                *rest, last = body[bool(ast.get_docstring(function)) :] or body
                return last.value if isinstance(last, ast.Return) and not rest else None
            case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, value):
                # Any other use, such as `.append(…)`, may have changed it.
                return value if all(map(self._passes_on, self._uses(name))) else None
        return None

    def _uses(self, name: ast.Name) -> list[ast.Name]:
        scope = self._scope_of(name.id, name)
        return [each for each in self._reads[name.id] if self._scope_of(name.id, each) is scope]

    def _passes_on(self, use: ast.Name) -> bool:
        parent = self._parents[use]
        if isinstance(parent, ast.keyword):
            return parent.arg == "middleware"
        return isinstance(parent, ast.Starred | ast.BinOp | ast.List | ast.Tuple)

    def _scopes(self, node: ast.AST) -> Iterator[ast.AST]:
        """Where names are looked up from a node, innermost first. A method skips its class."""
        is_first = True
        while parent := self._parents.get(node):
            if isinstance(parent, _SCOPES):
                if is_first or not isinstance(parent, ast.ClassDef):
                    yield parent
                is_first = False
            node = parent

    def _scope_of(self, name: str, node: ast.AST) -> ast.AST | None:
        return next((each for each in self._scopes(node) if (each, name) in self._bindings), None)

    def _segment(self, node: ast.expr, indent: str = INDENT) -> str:
        """An expression's text, with its later lines indented for its new place."""
        first, *rest = (ast.get_source_segment(self._text, node) or "").split("\n")
        texts = (n for n in ast.walk(node) if isinstance(n, ast.Constant | ast.JoinedStr))
        if not any(each.lineno != each.end_lineno for each in texts):  # Those must not change.
            lines = self._text.split("\n")[node.lineno - 1 : node.end_lineno]
            margin = min(len(line) - len(line.lstrip()) for line in lines if line.strip())
            rest = [indent + line[margin:] if line.strip() else "" for line in rest]
        return "\n".join([first, *rest])


def _names_bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
            return [name]
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.alias(name, other):
            return [other or name.partition(".")[0]]
        case ast.Global(names) | ast.Nonlocal(names):
            return names
    return []


def _holds(node: ast.AST, kind: type[ast.AST]) -> bool:
    return any(isinstance(each, kind) for each in ast.walk(node))
