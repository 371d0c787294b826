"""What tells a project that has moved from another one, without writing into its folder."""

from __future__ import annotations

import ctypes
import hashlib
import os
import platform
import struct
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from graphstep.project.project import Project

# For Linux's `statx`, which alone tells when a file was made.
_CURRENT_FOLDER, _BIRTH_TIME = -100, 0x800
_STATX = struct.Struct("=I76xqI164x")


@dataclass(frozen=True)
class Marks:
    """A project's place, and what goes with it when it moves."""

    file: str
    """Its langgraph.json, or its one Python file."""
    machine: str = ""
    folder: str = ""
    """The folder's id, which outlasts a move within one disk. It is empty if there is none."""
    code: str = ""
    """A digest, which outlasts any move until the code is edited."""


def marks_of(project: Project) -> Marks:
    file = project.file
    return Marks(str(file), platform.node(), _folder_id(file.parent), _code_digest(project))


def _folder_id(folder: Path) -> str:
    """The inode alone would not do: a new folder often gets that of one just deleted."""
    with suppress(OSError):
        found = folder.stat()
        if born := getattr(found, "st_birthtime", None) or _birth_on_linux(folder):
            return f"{found.st_ino} {born}"
    return ""


def _birth_on_linux(path: Path) -> str:
    statx = getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None
    answer = ctypes.create_string_buffer(_STATX.size)
    if statx is None or statx(_CURRENT_FOLDER, os.fsencode(path), 0, _BIRTH_TIME, answer):
        return ""
    known, seconds, nanoseconds = _STATX.unpack(answer.raw)
    return f"{seconds}.{nanoseconds:09}" if known & _BIRTH_TIME else ""


def _code_digest(project: Project) -> str:
    """A digest of the project's file and of the modules beside its graphs."""
    beside = {file for folder in _graph_folders(project) for file in folder.glob("*.py")}
    digest = hashlib.sha256()
    for file in [project.file, *sorted(beside)]:
        with suppress(OSError):
            digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def _graph_folders(project: Project) -> set[Path]:
    root, folders = project.manifest.root, set()
    for target in project.manifest.targets.values():
        place = target.rpartition(":")[0].replace("\\", "/")
        if place.endswith(".py"):
            folders.add((root / place).parent)
        else:
            for module in (base / place.replace(".", "/") for base in (root, root / "src")):
                folders |= {module, module.parent}
    return {folder for folder in folders if os.path.isdir(folder)}
