"""Source files: which are the user's own, and which one a breakpoint's path means."""

from __future__ import annotations

import linecache
import os
import sys
from functools import lru_cache
from pathlib import Path
from types import ModuleType

from graphstep.common.names import STANDARD_LIBRARY, is_installed

_OURS = str(Path(__file__).parents[2]) + os.sep
_DEMO_TOOLS = f"{_OURS}models{os.sep}tools.py"
_own_places = {f"{_OURS}bundle{os.sep}graphs{os.sep}", _DEMO_TOOLS}


def count_as_own(module: ModuleType) -> None:
    """Step through the package that a graph's module is in, although it may be installed."""
    file = Path(getattr(module, "__file__", None) or "")
    if is_installed(str(file)) and not str(file).startswith(_OURS):
        depth = module.__name__.count(".") + (file.stem == "__init__")
        _own_places.add(f"{file.parents[depth - 1]}{os.sep}" if depth else str(file))
        is_own.cache_clear()


def _is_machinery(file: str) -> bool:
    is_pythons = file.startswith(STANDARD_LIBRARY + os.sep) and not is_installed(file)
    return is_pythons or file.startswith(_OURS)


def has_text(file: str) -> bool:
    return file in linecache.cache or os.path.isfile(file)


@lru_cache(maxsize=8192)
def is_own(file: str) -> bool:
    """Whether stepping pauses in a file. It skips libraries, and code that has no text."""
    if file.startswith(tuple(_own_places)):
        return True
    is_made_up = file.startswith("<") and not file.startswith(("<ipython", "<python-input"))
    return not (is_made_up or is_installed(file) or _is_machinery(file)) and has_text(file)


def can_pause_in(file: str) -> bool:
    """A breakpoint may also be in a library, but not in Python's own code or the debugger's."""
    return is_own(file) or (not _is_machinery(file) and os.path.isfile(file))


@lru_cache(maxsize=65536)
def means(path: str, file: str) -> bool:
    """Whether a breakpoint's path is that of a code's file, or is the end of it."""
    tail = Path(path).parts
    if Path(file).parts[-len(tail) :] == tail:
        return True
    return Path(path).name == Path(file).name and Path(path).resolve() == Path(file).resolve()


def files_meant(path: str) -> list[str]:
    """The loaded files that a path may mean, the user's own first; or else one not yet loaded."""
    modules = list(sys.modules.values())
    loaded = [getattr(module, "__dict__", {}).get("__file__") for module in modules]
    name = Path(path).name
    known = (file for file in [*loaded, *linecache.cache] if isinstance(file, str))
    found = {file: None for file in known if file.endswith(name) and means(path, file)}
    on_disk = [str(Path(path).resolve())] if os.path.isfile(path) else []
    return sorted([*found, *on_disk], key=lambda file: not is_own(file))


def text_of(file: str) -> str:
    """As it was when it was loaded, if that is known."""
    return "".join(linecache.getlines(file))
