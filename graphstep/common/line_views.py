"""What a screen sees of lines, frames and variables."""

from __future__ import annotations


def line_place(line: str) -> tuple[str, int]:
    """The path and the number of a breakpoint's `line`. The number is 0 if it has none."""
    path, _, number = line.rpartition(":") if isinstance(line, str) else ("", "", "")
    return path, int(number) if number.isdecimal() and len(number) < 10 else 0
