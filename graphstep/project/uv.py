"""The local packages that uv would install with a project."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any


def local_packages(folders: Sequence[Path]) -> list[Path]:
    """The members of these folders' workspaces and their `path` sources, and then theirs."""
    found = list(dict.fromkeys(folders))
    for folder in found:
        for other in (*_sources(folder), *_members(folder)):
            if (other := other.resolve()) not in found and os.path.isdir(other):
                found.append(other)
    return [folder for folder in found if folder not in folders]


def _sources(folder: Path) -> Iterator[Path]:
    for source in _table(folder, "sources").values():
        for each in source if isinstance(source, list) else [source]:
            if isinstance(each, dict) and isinstance(each.get("path"), str):
                yield folder / each["path"]


def _members(folder: Path) -> list[Path]:
    for top in (folder, *folder.parents):
        if workspace := _table(top, "workspace"):
            left_out = _matching(top, workspace.get("exclude"))
            listed = _matching(top, workspace.get("members"))
            members = [top, *(member for member in listed if member not in left_out)]
            return [each for each in members if os.path.isfile(each / "pyproject.toml")]
        if os.path.exists(top / ".git"):
            break
    return []


def _matching(top: Path, patterns: object) -> list[Path]:
    found: list[Path] = []
    for pattern in patterns if isinstance(patterns, list) else ():
        with suppress(ValueError, NotImplementedError, IndexError, TypeError, AttributeError):
            found += sorted(top.glob(pattern))
    return found


def _table(folder: Path, name: str) -> dict[str, Any]:
    """A table under `[tool.uv]`. A pyproject.toml that cannot be read is uv's to complain of."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        text = (folder / "pyproject.toml").read_text(encoding="utf-8-sig")
        return dict(tomllib.loads(text)["tool"]["uv"][name])
    return {}
