"""A debugger for LangGraph graphs. Watching a graph does not change it."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphstep.errors import (
    GraphstepError,
    InputError,
    NotFoundError,
    RunStateError,
    SecretsNeededError,
    StorageError,
    UnsupportedError,
)

if TYPE_CHECKING:
    from graphstep.engine.debugger import Debugger
    from graphstep.engine.run import Run
    from graphstep.engine.snapshot import Snapshot
    from graphstep.project.run_functions import compare, load, save, trace
    from graphstep.views import Breakpoint, Budget
    from graphstep.worker.watch import watch

__all__ = [
    "Breakpoint",
    "Budget",
    "Debugger",
    "GraphstepError",
    "InputError",
    "NotFoundError",
    "Run",
    "RunStateError",
    "SecretsNeededError",
    "Snapshot",
    "StorageError",
    "UnsupportedError",
    "compare",
    "load",
    "save",
    "trace",
    "watch",
]

# Imported on first use: the app and `graphstep --help` must not pay for LangGraph.
_HOMES = {
    "Breakpoint": "graphstep.views",
    "Budget": "graphstep.views",
    "Debugger": "graphstep.engine.debugger",
    "Run": "graphstep.engine.run",
    "Snapshot": "graphstep.engine.snapshot",
    "watch": "graphstep.worker.watch",
    **dict.fromkeys(("compare", "load", "save", "trace"), "graphstep.project.run_functions"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphstep' has no attribute {name!r}")
    if name not in ("Breakpoint", "Budget", "watch"):
        import_module("graphstep.project.libraries").require_langgraph()
    return globals().setdefault(name, getattr(import_module(_HOMES[name]), name))
