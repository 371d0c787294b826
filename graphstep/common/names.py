"""Stored references to classes and functions. Following one never imports anything."""

from __future__ import annotations

import sys
import sysconfig
from typing import Any

STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def name_of(thing: object) -> str:
    return f"{getattr(thing, '__module__', '')}:{getattr(thing, '__qualname__', '')}"


def find(name: str) -> Any:
    """What `name_of` was given, if its module is loaded and has it; else None."""
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, part, None) if found is not None else None
    return found


def is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


def is_own_class(kind: type) -> bool:
    """Whether it is the user's, and not of Python or of an installed package."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if file is None:
        return kind.__module__ == "__main__"
    return not (is_installed(file) or file.startswith(STANDARD_LIBRARY))
