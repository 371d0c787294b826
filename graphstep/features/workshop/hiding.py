"""Taking the server's secrets, paths and tracebacks out of whatever a visitor is sent."""

from __future__ import annotations

import copy
import json
import pickle
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

from graphstep import views
from graphstep.common.locations import locate
from graphstep.common.secrets import HIDDEN, Secrets
from graphstep.errors import GraphstepError
from graphstep.models.providers.environment import Environment
from graphstep.project.bundle import APP_FOLDER
from graphstep.project.project import Project
from graphstep.project.run_files.chunks import mask_chunks
from graphstep.project.run_files.records import read_records, write_records
from graphstep.storage.database import default_path, is_url

_Value = TypeVar("_Value")
_Error = TypeVar("_Error", bound=GraphstepError)

_FRAME = r'(?<=File ")(?:/|[A-Za-z]:\\)[^"\n]*[/\\]'
# Of a pickled value that has more to hide than its texts show.
_SIGNS = (b'File "', b"Failure", b"Source")


class Hider:
    """A secret becomes `<secret>`, and a path is left with what follows its known folder.

    `reworded` has texts that speak to the teacher, each with what a visitor reads instead.
    """

    def __init__(
        self,
        projects: Iterable[Project],
        environment: Environment,
        reworded: Mapping[str, str] | None = None,
    ) -> None:
        self._reworded = reworded or {}
        secrets = set(Secrets(environment.secrets() | Environment.here().secrets()).spellings)
        folders = [APP_FOLDER, Path.cwd(), Path.home(), *map(Path, [sys.prefix, *sys.path])]
        folders += [project.manifest.root for project in projects]
        if is_url(db := default_path()):
            secrets |= {str(db), locate(str(db)).name}
        else:
            folders.append(Path(db).absolute().parent)
        known = (folder for folder in folders if folder.is_absolute() and folder.name)
        paths = {spelt for folder in known for spelt in _spellings(str(folder))}
        texts = secrets | paths | self._reworded.keys()
        self._signs = [*_SIGNS, *(text.encode(errors="replace") for text in texts)]
        pattern = (
            f"(?P<secret>{_any_of(secrets)})|(?P<reworded>{_any_of(set(self._reworded))})"
            rf"|(?<![\w.~-])(?:{_any_of(paths)})(?:[/\\]+|(?![\w-]))|{_FRAME}"
        )
        self._pattern = re.compile(pattern)
        self._in_bytes = re.compile(_any_of(secrets | paths).encode(errors="replace"))

    def text(self, text: str) -> str:
        return self._pattern.sub(self._replacement, text)

    def error(self, error: _Error) -> _Error:
        return type(error)(self.text(str(error)))

    def value(self, value: _Value) -> _Value:
        """Any plain data. Most has nothing to hide, which its bytes show sooner than a walk."""
        whole = pickle.dumps(value)
        hidden: _Value = self._walk(value) if any(s in whole for s in self._signs) else value
        return hidden

    def run_file(self, content: bytes) -> bytes:
        records = list(read_records(content))
        mask_chunks(records, self._field)
        return write_records(list(map(self._field, record)) for record in records)

    def _replacement(self, found: re.Match[str]) -> str:
        if found["secret"]:
            return HIDDEN
        if found["reworded"]:
            return self._reworded[found[0]]
        return "" if found[0].endswith(("/", "\\")) else "."

    def _field(self, field: Any) -> Any:
        if isinstance(field, list):
            return list(map(self._field, field))
        if isinstance(field, bytes):  # MessagePack states each length, so that has to stay.
            return self._in_bytes.sub(lambda found: b"*" * len(found[0]), field)
        if isinstance(field, str) and field.startswith("{"):
            with suppress(ValueError):  # A title or a key may begin so too.
                data = json.loads(field)
                if isinstance(failure := data.get("failure"), dict):
                    failure["traceback"] = ""
                hidden = self._walk(data)
                return field if hidden == json.loads(field) else json.dumps(hidden)
        return self._walk(field)

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, bytes):  # A download. A run file is packed, and has `run_file`.
            with suppress(UnicodeError):
                return self.text(value.decode()).encode()
        if isinstance(value, dict):
            return {self._walk(key): self._walk(item) for key, item in value.items()}
        if type(value) in (list, tuple, set, frozenset):
            return type(value)(map(self._walk, value))
        if not is_dataclass(value) or isinstance(value, type):
            return value
        changes = {each.name: self._walk(getattr(value, each.name)) for each in fields(value)}
        if isinstance(value, views.Failure):
            changes["traceback"] = ""
        if isinstance(value, views.Source | views.CodeFrame):
            file = Path(changes["file"])
            changes["file"] = file.name if file.is_absolute() else changes["file"]
        twin = copy.copy(value)
        vars(twin).update(changes)
        return twin


def _spellings(path: str) -> set[str]:
    """As it is, and as `repr` and JSON quote it."""
    return {path, repr(path)[1:-1], json.dumps(path)[1:-1]}


def _any_of(texts: set[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
