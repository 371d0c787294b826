"""What each Python process under `graphstep exec` runs as it starts, by way of PYTHONPATH.

It imports nothing and only waits for LangGraph to be imported, so other processes pay nothing.
Then it runs the `sitecustomize` that it stands in front of, if there is one.
"""

import _thread
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# ruff: noqa: PTH118, PTH120, PTH123, UP036, UP037

_HERE = os.path.dirname(__file__)
_BOOT = os.path.normpath(os.path.join(_HERE, "..", "..", "..", "project", "boot.py"))
_SETTINGS = os.environ.get("GRAPHSTEP_WATCH")
# graphstep imports these itself, so it must not begin while one of them is half imported.
_LIBRARIES = ("langgraph", "langchain", "graphstep")


class _Finder:
    """Finds nothing itself. It notes the end of each outermost import of one of the libraries."""

    def __init__(self) -> None:
        self._importing: "set[int]" = set()

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if not name.startswith(_LIBRARIES) or _thread.get_ident() in self._importing:
            return None
        for finder in list(sys.meta_path):
            if finder is self or not hasattr(finder, "find_spec"):
                continue
            if (spec := finder.find_spec(name, path, target)) is not None:
                if getattr(spec.loader, "name", None) == name:  # The loader is this module's own.
                    self._follow(spec.loader)
                return spec
        return None

    def _follow(self, loader: "Any") -> None:
        def exec_module(module: "ModuleType") -> None:
            del loader.exec_module
            self._importing.add(_thread.get_ident())
            try:
                loader.exec_module(module)
            finally:
                self._importing.discard(_thread.get_ident())
            if "langgraph.pregel" in sys.modules:
                self._finish()

        loader.exec_module = exec_module

    def _finish(self) -> None:
        try:
            sys.meta_path.remove(self)
        except ValueError:
            return  # Another thread was first.
        try:
            _watch()
        except Exception as error:
            print(f"graphstep: {sys.executable} is not watched. {error}", file=sys.stderr)


def _watch() -> None:
    if getattr(sys.modules["__main__"], "__file__", None) == _BOOT:
        return  # It is a worker or a self-check of graphstep's own.
    if sys.version_info < (3, 11):
        raise RuntimeError("graphstep needs Python 3.11 or newer.")
    import json

    settings = json.loads(_SETTINGS or "")
    supplied = settings.pop("supplied")
    if "graphstep" not in sys.modules:
        boot: dict[str, Any] = {"__name__": "graphstep_boot", "__file__": _BOOT}
        with open(_BOOT, "rb") as file:
            exec(compile(file.read(), _BOOT, "exec"), boot)
        boot["load_graphstep"](supplied)
    from graphstep.worker.programs.injection import watch_as_told

    watch_as_told(settings)


def _run_the_next() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != _HERE]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
        sys.modules[__name__] = ours  # Python expects to find what it has imported.


if __name__ == "sitecustomize":
    if _SETTINGS:
        sys.meta_path.insert(0, _Finder())
    _run_the_next()
