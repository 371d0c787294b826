"""The files that a worker's code came from, and whether they have changed since."""

from __future__ import annotations

import json
import linecache
import os
import subprocess
import sysconfig
import threading
import time
from collections.abc import Callable, Iterable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import TypeAlias

from graphstep.errors import LoadError
from graphstep.project.manifest import CARDS, MANIFEST
from graphstep.project.project import Project

Stamp: TypeAlias = tuple[int, int] | None
"""A file's time of change and size, or None if it is missing."""

_LIBRARIES = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))
_OURS = str(Path(__file__).parents[1]) + os.sep
_FRESH_NANOSECONDS = 3_000_000_000

# It runs on the project's Python, whose syntax may be newer than ours.
_SYNTAX_CHECK = """
import json, sys
for file in json.load(sys.stdin):
    try:
        compile(open(file, "rb").read(), file, "exec")
    except (SyntaxError, ValueError) as e:
        where = [getattr(e, name, None) for name in ("lineno", "text")]
        print(json.dumps([file, type(e).__name__, getattr(e, "msg", str(e)), *where]))
        break
"""


def is_users(file: str) -> bool:
    """Whether a file is neither Python's nor an installed package's."""
    return not file.startswith(_LIBRARIES) and f"-packages{os.sep}" not in file


def stamp(file: str) -> Stamp:
    try:
        found = Path(file).stat()
    except (OSError, ValueError):
        return None
    return found.st_mtime_ns, found.st_size


def report_imports(report: Callable[[str, Stamp], None]) -> None:
    """Have each module of the user's reported just before it is read, even one that then fails."""
    plain = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        file = self.path
        if not is_users(file) or file.startswith(_OURS):
            return plain(self, fullname)
        report(file, now := stamp(file))
        _keep_lines(file)
        if now and abs(time.time_ns() - now[0]) < _FRESH_NANOSECONDS:
            # Bytecode goes by whole seconds, so it would hide a second save of the same size.
            return self.source_to_code(self.get_data(file), file)
        return plain(self, fullname)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]


def _keep_lines(file: str) -> None:
    """Have `inspect` and tracebacks show a module as it was loaded, whatever is saved later."""
    linecache.cache.pop(file, None)
    if lines := linecache.getlines(file):
        # An entry with no time of change is never compared with its file again.
        linecache.cache[file] = (sum(map(len, lines)), None, lines, file)


class Sources:
    """A project's settings files, and each module that its worker has reported."""

    def __init__(self, project: Project) -> None:
        manifest = project.manifest
        places = (target.rpartition(":")[0] for target in manifest.targets.values())
        files = [manifest.root / place for place in places if place.endswith(".py")]
        # A graph's file that exists counts once it is imported.
        files = [file for file in files if not os.path.exists(file)]
        files += [project.file, manifest.root / MANIFEST, manifest.root / CARDS]
        if isinstance(manifest.env, str):
            files.append(manifest.root / manifest.env)
        self._stamps = {str(file): stamp(str(file)) for file in files}
        self._lock = threading.Lock()

    def add(self, file: str, read_as: Stamp) -> None:
        with self._lock:
            self._stamps.setdefault(file, read_as)

    def changes(self) -> dict[str, Stamp]:
        with self._lock:
            known = list(self._stamps.items())
        return {file: now for file, before in known if (now := stamp(file)) != before}


def check_syntax(python: str, files: Iterable[str], root: Path) -> None:
    """Raise `LoadError` for the first module that does not compile."""
    modules = [file for file in files if file.endswith(".py") and os.path.isfile(file)]
    if not modules:
        return
    try:
        command = [python, "-I", "-S", "-c", _SYNTAX_CHECK]
        found = subprocess.run(command, input=json.dumps(modules).encode(), capture_output=True)
    except OSError:
        return  # The new worker will say what is wrong with its Python.
    if found.stdout:
        file, kind, message, line, text = json.loads(found.stdout)
        quoted = f"\n{text.strip()[:200]}" if text and text.strip() else ""
        raise LoadError(f"{place_in(root, file, line)}: {kind}: {message}{quoted}")


def place_in(root: Path, file: str, line: int | None) -> str:
    """Such as `src/agent.py, line 12`."""
    path = Path(file)
    short = path.relative_to(root) if path.is_relative_to(root) else path
    return f"{short}, line {line}" if line else str(short)
