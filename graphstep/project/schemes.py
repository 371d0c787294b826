"""Graphs that are in no project file, whose ids have the form `<scheme>:<rest>`.

A package of `graphstep.features` adds its own with a `SCHEMES` or an `OWN_IDS` in its `__init__`.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from importlib import import_module
from typing import Any


def _of_features(name: str) -> dict[str, Any]:
    features = import_module("graphstep.features")
    found = pkgutil.iter_modules(features.__path__, f"{features.__name__}.")
    tables = (getattr(import_module(package.name), name, {}) for package in found)
    return {scheme: entry for table in tables for scheme, entry in table.items()}


SCHEMES: dict[str, str] = {
    "recorded": "graphstep.project.run_files.exporting:load_recorded",
    **_of_features("SCHEMES"),
}
"""The function that loads each scheme's graphs, as `module:function`.

The function is `(loader: Loader, graph_id: str, settings: Settings | None) -> Loaded`, and
may build on `loader.load(other_id, settings)`. An id must always mean the same graph:
drawings are cached by it, and runs reopen by it.
"""

_OWN_IDS: dict[str, Callable[[str], str]] = _of_features("OWN_IDS")


def own_id(graph_id: str) -> str:
    """The id that a graph knows itself by. One that is made from another graph has that one's."""
    scheme, colon, rest = graph_id.partition(":")
    return _OWN_IDS[scheme](rest) if colon and scheme in _OWN_IDS else graph_id
