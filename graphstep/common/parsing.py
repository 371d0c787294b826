"""Parsing Python source on threads that may do so at the same time."""

from __future__ import annotations

import ast
import threading

_lock = threading.RLock()


def parse_module(source: str | bytes) -> ast.Module:
    """Parse one source at a time: in Python 3.11, two at once may raise a `SystemError`."""
    with _lock:
        return ast.parse(source)
