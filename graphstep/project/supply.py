"""The pure-Python packages that graphstep brings to a project's process, for itself alone.

They are loaded from graphstep's own environment under private names. Only graphstep's modules,
and the packages themselves, get them from `import click`. The project's code gets the project's
`click`, or the `ImportError` that it would get anywhere else.
"""

from __future__ import annotations

import builtins
import json
import os
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, spec_from_file_location
from types import ModuleType
from typing import Any

SUPPLIED = ("click", "defusedxml", "dotenv", "et_xmlfile", "openpyxl", "platformdirs", "simpleeval")

_VARIABLE = "GRAPHSTEP_SUPPLIED"
_PREFIX = "graphstep_own_"
_OURS = ("graphstep.", _PREFIX)

_files: dict[str, str] = {}


def supplied_files() -> dict[str, str]:
    """The file of each of the packages, by its name."""
    return _files or {name: str(spec.origin) for name in SUPPLIED if (spec := find_spec(name))}


def supply_variables() -> dict[str, str]:
    """The environment variables that tell a process of ours where the packages are."""
    return {_VARIABLE: json.dumps(supplied_files())}


def take_supply(files: Mapping[str, str] | None = None) -> None:
    """Have each module of graphstep's that is imported from now on use the supplied packages.

    `files` is what `supplied_files` gave. By default it is read from `supply_variables`.
    """
    _files.update(files or json.loads(os.environ.pop(_VARIABLE, "{}")))
    sys.meta_path.insert(0, _Finder())


def _import(
    name: str,
    globals: Mapping[str, Any] | None = None,
    locals: Mapping[str, Any] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> ModuleType:
    # C code, such as pickle's, comes here too, with a list. It means the name that it says.
    if not level and name.partition(".")[0] in _files and not isinstance(fromlist, list):
        is_ours = (globals or {}).get("__name__", "").startswith(_OURS)
        name = _PREFIX + name if is_ours else name
    return builtins.__import__(name, globals, locals, fromlist, level)


_BUILTINS = vars(builtins) | {"__import__": _import}


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = _BUILTINS
        super().exec_module(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(_OURS):
            return None
        file = _files.get(name.removeprefix(_PREFIX))
        spec = spec_from_file_location(name, file) if file else PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec
