"""Where a prompt is written in the user's code, so that a change can be made there."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from graphstep.engine.lines.files import is_own, text_of
from graphstep.engine.playground.prompts import PromptChange, changed_lines
from graphstep.features.playground.views import CodeChange

_SHORTEST = 8
"""A shorter string is in a prompt only by chance."""


class _Literal(NamedTuple):
    file: str
    node: ast.Constant
    text: str


def code_changes(change: PromptChange) -> tuple[CodeChange, ...]:
    literals = list(_literals()) if change.old else []
    stretches = changed_lines(change.old, change.new)
    return tuple(
        CodeChange(_place(old, change.old, literals), "\n".join(old), "\n".join(new))
        for old, new in stretches
    )


def _place(lines: list[str], prompt: str, literals: list[_Literal]) -> str:
    """Of the strings that have the line or a part of it, take the one most like the prompt."""
    line = max(map(str.strip, lines), key=len)
    found = [
        (shared, literal)
        for literal in literals
        if line and (shared := _shared(line, literal.text, prompt))
    ]
    if not found:
        return ""
    of_prompt = set(map(str.strip, prompt.split("\n")))

    def likeness(each: tuple[str, _Literal]) -> tuple[int, int, int]:
        own = set(map(str.strip, each[1].text.split("\n")))
        return len(each[0]), len(own & of_prompt), -len(each[1].text)

    shared, (file, node, _) = max(found, key=likeness)
    source = text_of(file).split("\n")
    numbers = range(node.lineno, (node.end_lineno or node.lineno) + 1)
    number = next((n for n in numbers if shared[:30] in source[n - 1]), node.lineno)
    path = Path(file)
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path.name
    return f"{shown}:{number}"


def _shared(line: str, text: str, prompt: str) -> str:
    """A template has only parts of the line, round the places that are filled in."""
    if line in text and (len(line) >= _SHORTEST or text.strip() in prompt):
        return line
    parts = (part.rpartition("}")[2].strip() for row in text.split("\n") for part in row.split("{"))
    return max(
        (part for part in parts if len(part) >= _SHORTEST and part in line), key=len, default=""
    )


def _literals() -> Iterator[_Literal]:
    loaded = (
        getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())
    )
    for file in sorted({file for file in loaded if isinstance(file, str) and is_own(file)}):
        with suppress(SyntaxError, ValueError):
            nodes = list(ast.walk(ast.parse(text_of(file))))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            for node in nodes:
                is_text = isinstance(node, ast.Constant) and node not in docstrings
                if is_text and isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield _Literal(file, node, node.value)
