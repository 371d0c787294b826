"""Quotes in a table that was typed by hand, where they are often just text.

Python's `csv` takes any quote at the start of a cell for CSV's own. It then drops it, and
reads on through separators and lines until it meets another.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

UNCLOSED = "\0"
"""Stands in place of a quote that opens a cell, if none closes that cell."""


def as_typed(text: str, separator: str) -> str:
    """The text with each cell like `"Export" does nothing` quoted so as to keep its quotes."""
    ends = re.escape(separator) + r"\n"
    at_end = rf"(?=[{ends}]|\Z)"
    quoted = rf'"(?:[^"]++|"")*+"[^\S{ends}]*+{at_end}'
    # A quote after a space opens a quotation, and closes none.
    typed = rf'(?:"[^"{ends}]*+(?<! )"[^"{ends}]*+)++{at_end}'

    def mended(found: re.Match[str]) -> str:
        if found["quoted"]:
            return found[0]
        if found["typed"]:
            return found["start"] + '"' + found["typed"].replace('"', '""') + '"'
        return found["start"] + UNCLOSED

    cell = rf'(?P<start>[{ends}] *+)(?:(?P<quoted>{quoted})|(?P<typed>{typed})|")'
    return re.sub(cell, mended, "\n" + text)[1:]


def doubt(row: Sequence[str], separator: str, number: int) -> str:
    """A word on a row that is valid CSV, but that its author may have meant otherwise."""
    lines = separator.join(row).split("\n")
    if len(lines) > 1 and all(line.count(separator) >= len(row) - 1 for line in lines):
        return (
            f"Lines {number} to {number + len(lines) - 1} are read as one row,"
            ' because a quote (") opens in the first and closes in the last.'
        )
    for cell, following in pairwise(row):
        if cell.count('"') % 2 and following.count('"') % 2 and re.search(r'\s"\w[^"]*$', cell):
            return (
                f"Line {number} is split into cells inside a quotation,"
                " because only quotes round a whole cell keep a separator."
            )
    return ""
