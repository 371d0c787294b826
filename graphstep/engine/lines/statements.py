"""The places at which Python code can pause: the start of each statement in a function.

Python reports a line again whenever a long call or a comprehension comes back to it. Going by
statements, a breakpoint is met once each time that its statement runs.
"""

from __future__ import annotations

import ast
import dis
import inspect
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import dropwhile
from types import CodeType

from graphstep.common.expressions import PARSE_ERRORS
from graphstep.common.line_views import anchor_of, line_place
from graphstep.common.parsing import parse_module
from graphstep.common.phrases import listed, suggestion
from graphstep.engine.lines.files import can_pause_in, files_meant, text_of
from graphstep.errors import InputError, UnknownNameError
from graphstep.views import Breakpoint

_COMPREHENSIONS = frozenset({"<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>"})
_JUMPS = frozenset({*dis.hasjrel, *dis.hasjabs})


def is_function(code: CodeType) -> bool:
    """Whether it is a function or a lambda, and not a module, a class or a comprehension."""
    is_written = code.co_name not in (*_COMPREHENSIONS, "__annotate__")
    return bool(code.co_flags & inspect.CO_OPTIMIZED) and is_written


def statement_at(file: str, line: int) -> int:
    """The first line of the statement that a line belongs to."""
    return _first_lines(text_of(file)).get(line, line)


@lru_cache(maxsize=64)
def _first_lines(text: str) -> Mapping[int, int]:
    """For a statement with a body, such as `if`, only its head counts."""
    first: dict[int, int] = {}
    for node in ast.walk(_tree(text)):
        if not isinstance(node, ast.stmt | ast.ExceptHandler):
            continue
        parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        parts += [item.context_expr for item in getattr(node, "items", ())]
        has_body = hasattr(node, "body") or isinstance(node, ast.Match)
        last = max((part.end_lineno or 0 for part in (parts if has_body else [node])), default=0)
        first.update(dict.fromkeys(range(node.lineno + 1, last + 1), node.lineno))
    return first


def _tree(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return parse_module(text)
    except PARSE_ERRORS:
        return ast.Module([], [])


def starts(code: CodeType) -> Mapping[int, int]:
    """For each instruction of a function with which a statement begins, that statement's line."""
    return _starts(code, code.co_filename)


@lru_cache(maxsize=4096)
def _starts(code: CodeType, file: str) -> Mapping[int, int]:
    """Equal code objects may be of different files."""
    return _starts_by(code, _first_lines(text_of(file))) if is_function(code) else {}


def _starts_by(code: CodeType, first_lines: Mapping[int, int]) -> dict[int, int]:
    body = list(dropwhile(lambda each: each.opname != "RESUME", dis.get_instructions(code)))[1:]
    lines = {each.offset: each.positions.lineno for each in body if each.positions}
    statements = {at: first_lines.get(line, line) for at, line in lines.items() if line}
    found, before = {}, None
    for each in body:
        if (statement := statements.get(each.offset)) is None:
            continue
        if statement != before:
            found[each.offset] = before = statement
        if each.opcode in _JUMPS and statements.get(each.argval, statement) != statement:
            found[each.argval] = statements[each.argval]
    return found


@lru_cache(maxsize=64)
def pausing_lines(text: str) -> frozenset[int]:
    """The lines of a file's text that can have a breakpoint."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = compile(text, "<source>", "exec", dont_inherit=True)
    except PARSE_ERRORS:
        return frozenset()
    functions = filter(is_function, _codes_in(module))
    first_lines = _first_lines(text)
    return frozenset(line for code in functions for line in _starts_by(code, first_lines).values())


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


def followed(point: Breakpoint) -> Breakpoint:
    """The breakpoint on the nearest line that fits its `anchor`, if its file has been edited."""
    path, line = line_place(point.line or "")
    for file in files_meant(path)[:1] if line and point.anchor else ():
        numbered = enumerate(text_of(file).split("\n"), 1)
        if same := [number for number, text in numbered if anchor_of(text) == point.anchor]:
            return replace(point, line=f"{path}:{min(same, key=lambda n: abs(n - line))}")
    return point


def check_line(place: str, read: Iterable[str]) -> None:
    """Refuse a line breakpoint that could never be met. Its condition reads the names `read`."""
    path, line = line_place(place)
    if not (meant := files_meant(path)):
        raise UnknownNameError(f"There is no file `{path}`.")
    if not (files := list(filter(can_pause_in, meant))):
        raise InputError(f"A run cannot pause in `{path}`, which is Python's or graphstep's own.")
    if not any(statement_at(file, line) in pausing_lines(text_of(file)) for file in files):
        nearest = sorted(pausing_lines(text_of(files[0])), key=lambda n: (abs(n - line), -n))[:2]
        advice = f" The nearest are {listed(list(map(str, sorted(nearest))))}." if nearest else ""
        raise UnknownNameError(f"Line {line} of `{path}` is no statement of a function.{advice}")
    words = dict.fromkeys(word for file in files for word in re.findall(r"\w+", text_of(file)))
    if unknown := [name for name in read if name not in words]:
        raise UnknownNameError(
            f"`{path}` has no name `{unknown[0]}`. {suggestion(unknown[0], words)}"
        )
