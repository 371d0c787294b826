"""Running source that we wrote, so that tracebacks and the Source tab can show its lines."""

from __future__ import annotations

import ast
import hashlib
import linecache
import sys
import threading
from collections.abc import Callable, Mapping
from types import ModuleType

_lock = threading.Lock()


def module_of(
    source: str, prepare: Callable[[ast.Module], Mapping[str, object]] | None = None
) -> ModuleType:
    """The module that this source makes.

    Its name follows from its text, because checkpoints name the classes of their values, and
    must find them again after a restart. `prepare` may add to its syntax tree, and returns the
    globals that the additions need.
    """
    name = f"authored_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    with _lock:
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            file = module.__file__ = f"{name}/graph.py"
            # With no time of change, linecache never looks for the file on disk.
            lines = [f"{line}\n" for line in source.removesuffix("\n").split("\n")]
            linecache.cache[file] = (len(source), None, lines, file)
            try:
                tree = ast.parse(source, file)
                vars(module).update(prepare(tree) if prepare else {})
                exec(compile(tree, file, "exec", dont_inherit=True), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]
