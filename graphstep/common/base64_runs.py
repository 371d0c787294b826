"""Finding base64 inside a text, so that a screen can show its size in its place."""

from __future__ import annotations

import re
from collections.abc import Iterator

from graphstep.common.phrases import size

_RUN = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{400,}={0,2}")
_MIXED = (re.compile("[A-Z]"), re.compile("[a-z]"), re.compile("[0-9]"))
_KEPT = 16


def split_at_base64(text: str) -> Iterator[tuple[str, str]]:
    """Pieces of the text, each with a note on the base64 that follows it and is left out."""
    start = 0
    for run in _RUN.finditer(text):
        if all(kind.search(run[0]) for kind in _MIXED):
            amount = len(run[0].rstrip("=")) * 3 // 4
            yield text[start : run.start() + _KEPT], f"base64, {size(amount)}"
            start = run.end()
    yield text[start:], ""


def without_base64(text: str) -> str:
    return "".join(f"{kept}… ({note})" if note else kept for kept, note in split_at_base64(text))
