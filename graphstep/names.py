"""Stored references to classes and functions. Following one never imports anything."""

from __future__ import annotations

import sys
from typing import Any


def name_of(thing: object) -> str:
    return f"{getattr(thing, '__module__', '')}:{getattr(thing, '__qualname__', '')}"


def find(name: str) -> Any:
    """What `name_of` was given, if its module is loaded and has it; else None."""
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, part, None) if found is not None else None
    return found
