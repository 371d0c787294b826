"""What a screen sees of lines, frames and variables."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from graphstep.views import Breakpoint


def line_place(line: str) -> tuple[str, int]:
    """The path and the number of a breakpoint's `line`. The number is 0 if it has none."""
    path, _, number = line.rpartition(":") if isinstance(line, str) else ("", "", "")
    return path, int(number) if number.isdecimal() and len(number) < 10 else 0


def breakpoint_on(name: str, *, pending: bool = False) -> Breakpoint:
    """On a line, for a name such as `agent.py:42`, and otherwise on the node of that name."""
    path, line = line_place(name)
    is_line = line and path.endswith(".py")
    return Breakpoint(line=name, pending=pending) if is_line else Breakpoint(name, pending=pending)


def anchor_of(text: str) -> str:
    """What a breakpoint keeps of its line. It is stored, and the line itself may hold a key."""
    return hashlib.sha256(text.strip().encode(errors="replace")).hexdigest()[:8]


@dataclass(frozen=True)
class Excerpt:
    """A function, or a whole file, with the lines of it that can have a breakpoint."""

    file: str
    first_line: int
    text: str
    pausing: frozenset[int]
    is_whole: bool = False


@dataclass(frozen=True)
class Call:
    """One of the user's frames."""

    function: str
    file: str
    line: int


@dataclass(frozen=True)
class Variable:
    """A local, or a watch expression with its value. Secrets are taken out."""

    name: str
    type_name: str
    text: str
    """One line; or for the variable that was asked for in full, many."""
    is_cut: bool = False
    is_error: bool = False


@dataclass(frozen=True)
class Exchange:
    """What was typed in the console, and what came of it."""

    typed: str
    reply: str = ""
    is_error: bool = False
    is_running: bool = False


@dataclass(frozen=True)
class Frames:
    """The user's frames at a pause or a failure, the innermost first, and a look into one."""

    key: str
    """It differs from one pause to the next."""
    calls: tuple[Call, ...]
    chosen: int
    code: Excerpt
    variables: tuple[Variable, ...]
    watched: tuple[Variable, ...]
    console: tuple[Exchange, ...]
