"""A function's syntax tree, and what the names in it stand for. Nothing of the user's is run."""

from __future__ import annotations

import ast
import builtins
import linecache
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import NamedTuple

from graphstep.common.parsing import parse_module
from graphstep.structure import code
from graphstep.structure.code import MISSING

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_CHANGING = ("append", "extend", "insert", "update", "setdefault")


class _File(NamedTuple):
    definitions: dict[int, list[Definition]]
    """The file's functions by their first line, which is that of the first decorator."""
    changed: frozenset[str]
    """The names and attributes that its functions assign to or add to."""


class Body:
    """One function, with the arguments that are `bound` already."""

    def __init__(
        self, function: FunctionType, tree: Definition, bound: dict[str, object], file: _File
    ) -> None:
        self.function, self.tree, self._file = function, tree, file
        self._held = code.closure(function) | bound
        self.parameters = [
            argument.arg
            for argument in (*tree.args.posonlyargs, *tree.args.args, *tree.args.kwonlyargs)
            if argument.arg not in bound
        ]
        self.assigned: defaultdict[str, list[ast.expr]] = defaultdict(list)
        """What `name = ...` gives each local name."""
        self.imported: set[str] = set()
        self.bound_otherwise: set[str] = set()
        """The local names that are bound by a loop, unpacking, an import or the like."""
        self._read_bindings()

    @classmethod
    def of(cls, function: FunctionType, bound: dict[str, object]) -> Body | None:
        """Read a function's source. Returns None if that cannot be found."""
        own = function.__code__
        file = _parse("".join(linecache.getlines(own.co_filename, function.__globals__)))
        found = [tree for tree in file.definitions.get(own.co_firstlineno, ()) if _fits(tree, own)]
        # Of lambdas inside one another, all but the innermost are too wide.
        tree = max(found, key=lambda tree: tree.col_offset, default=None)
        return cls(function, tree, bound, file) if tree else None

    def returned(self) -> list[ast.expr]:
        """Each expression that it may return, and `None` if it may run off its end."""
        if isinstance(self.tree, ast.Lambda):
            return [self.tree.body]
        nothing = ast.Constant(None)
        found = [n.value or nothing for n in _own_nodes(self.tree) if isinstance(n, ast.Return)]
        return found if _always_leaves(self.tree.body) else [*found, nothing]

    def is_local(self, name: str) -> bool:
        rebound = name in self.assigned or name in self.bound_otherwise
        return rebound or name in self.parameters

    def value(self, expression: ast.expr) -> object:
        """What a dotted name stands for now, or `MISSING` where only a call would tell."""
        match expression:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name) if not self.is_local(name):
                scopes = (self._held, self.function.__globals__, vars(builtins))
                return next((scope[name] for scope in scopes if name in scope), MISSING)
            case ast.Attribute(value=owner, attr=name):
                found = self.value(owner)
                return MISSING if found is MISSING else code.attribute_of(found, name)
        return MISSING

    def constant(self, expression: ast.expr) -> object:
        """The object that an expression stands for, unless a function of this file changes it."""
        changes = any(_last_name(part) in self._file.changed for part in ast.walk(expression))
        return MISSING if changes else self.value(expression)

    def _read_bindings(self) -> None:
        plain: set[ast.AST] = set()
        for node in ast.walk(self.tree):  # parents come before their children
            targets: list[ast.expr] = []
            match node:
                case ast.Assign(targets=targets, value=value):
                    pass
                case ast.AnnAssign(target=target, value=None):
                    plain.add(target)
                case (
                    ast.AnnAssign(target=target, value=ast.expr() as value)
                    | ast.AugAssign(target=target, value=value)
                    | ast.NamedExpr(target=target, value=value)
                ):
                    targets = [target]
                case ast.Name(id=name, ctx=ast.Store()) if node not in plain:
                    self.bound_otherwise.add(name)
                case ast.alias(name=name, asname=alias):
                    self.imported.add(alias or name.partition(".")[0])
                case ast.arg(arg=name) if name not in (*self.parameters, *self._held):
                    self.bound_otherwise.add(name)
                case _ if node is not self.tree and isinstance(getattr(node, "name", None), str):
                    self.bound_otherwise.add(vars(node)["name"])  # def, class, except and case
            for named in targets:
                if isinstance(named, ast.Name):
                    plain.add(named)
                    self.assigned[named.id].append(value)
        self.bound_otherwise |= self.imported


@lru_cache(maxsize=32)
def _parse(source: str) -> _File:
    changed: set[str] = set()
    found: defaultdict[int, list[Definition]] = defaultdict(list)
    try:
        module = parse_module(source)
    except (SyntaxError, ValueError):  # it has been edited since it was imported
        return _File({}, frozenset())
    for node in ast.walk(module):
        if isinstance(node, Definition):
            found[min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))].append(node)
            if getattr(node, "name", "") != "__init__":
                changed.update(name for inner in ast.walk(node) for name in _changed_by(inner))
    return _File(found, frozenset(changed - {""}))


def _changed_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Global(names) | ast.Nonlocal(names):
            return names
        case ast.Attribute(ctx=ast.Store()):
            return [_last_name(node)]
        case ast.Subscript(owner, _, ast.Store()):
            return [_last_name(owner)]
        case ast.Attribute(owner, method) if method in _CHANGING:
            return [_last_name(owner)]
    return []


def _last_name(node: ast.AST) -> str:
    return f".{node.attr}" if isinstance(node, ast.Attribute) else str(getattr(node, "id", ""))


def _fits(tree: Definition, own: CodeType) -> bool:
    if not isinstance(tree, ast.Lambda):
        return tree.name == own.co_name
    start, end = (tree.lineno, tree.col_offset), (tree.end_lineno or 0, tree.end_col_offset or 0)
    places = [
        (line or 0, column or 0) for line, _, column, last in own.co_positions() if column or last
    ]
    return own.co_name == "<lambda>" and all(start <= place <= end for place in places)


def _own_nodes(parent: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(parent):
        if isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
            yield child
            if not isinstance(child, Definition | ast.ClassDef):
                yield from _own_nodes(child)


def _always_leaves(block: list[ast.stmt]) -> bool:
    match block[-1] if block else None:
        case ast.Return() | ast.Raise():
            return True
        case ast.If(body=body, orelse=otherwise):
            return _always_leaves(body) and _always_leaves(otherwise)
        case ast.With(body=body) | ast.AsyncWith(body=body):
            return _always_leaves(body)
        case ast.Try(body=body, handlers=handlers, orelse=otherwise):
            return all(map(_always_leaves, [otherwise or body, *(h.body for h in handlers)]))
        case ast.Match(cases=[*_, ast.match_case(ast.MatchAs(None), None)] as cases):
            return all(_always_leaves(case.body) for case in cases)
    return False
