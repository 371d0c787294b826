"""Running source that we wrote, so that tracebacks and the Source tab can show its lines."""

from __future__ import annotations

import ast
import hashlib
import linecache
import sys
import threading
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any
from weakref import WeakSet

from graphstep.project.loader import Loaded
from graphstep.views import GraphCard

RECENT_MODULES = 64
"""So many modules stay loaded with no graph left, so that an undone edit finds its own again."""

_Prepare = Callable[[ast.Module], Mapping[str, object]]

_lock = threading.Lock()
_graphs: dict[str, WeakSet[object]] = {}
"""By module, the longest unused first: the builders of its graphs, which their copies share."""


def graph_from(source: str, build: Callable[..., Any], prepare: _Prepare | None = None) -> Any:
    """The graph that `build` makes of the source's module.

    The module's name follows from its text, because checkpoints name the classes of their values,
    and must find them again after a restart. `prepare` may add to its syntax tree, and returns the
    globals that the additions need.
    """
    name = f"authored_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    with _lock:
        module = sys.modules[name] if name in _graphs else _run(name, source, prepare)
        builders = _graphs[name] = _graphs.pop(name, WeakSet())
        for old in list(_graphs)[:-RECENT_MODULES]:
            if not _graphs[old]:
                _forget(old)
    graph = build(module)
    builders.add(graph.builder)
    return graph


def loaded(card: GraphCard, graph: Any) -> Loaded:
    """Wrap a graph so that it, and so its module, lives as long as a variant built from it."""
    result = Loaded(card, graph)
    result.resources.callback(lambda: graph)
    return result


def _run(name: str, source: str, prepare: _Prepare | None) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    file = module.__file__ = _file(name)
    # With no time of change, linecache never looks for the file on disk.
    lines = [f"{line}\n" for line in source.removesuffix("\n").split("\n")]
    linecache.cache[file] = (len(source), None, lines, file)
    try:
        tree = ast.parse(source, file)
        vars(module).update(prepare(tree) if prepare else {})
        exec(compile(tree, file, "exec", dont_inherit=True), vars(module))
    except BaseException:
        _forget(name)
        raise
    return module


def _forget(name: str) -> None:
    _graphs.pop(name, None)
    sys.modules.pop(name, None)
    linecache.cache.pop(_file(name), None)


def _file(name: str) -> str:
    return f"{name}/graph.py"
