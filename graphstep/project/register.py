"""The projects that a database knows, so that one which has moved keeps its runs and its store.

A project's key is the path at which it was first opened, and never changes. The register says
where each key's project is now.
"""

from __future__ import annotations

import json
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from graphstep.errors import LoadError
from graphstep.project.marks import Marks, marks_of
from graphstep.project.project import Project, gallery, open_project
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents

_KIND = "project"


def registered(project: Project, database: Database) -> Project:
    """The project with the key that its runs and store have here. Its place is noted."""
    if project.key == "gallery":
        return project
    marks = marks_of(project)
    with database.transaction(alone=True):
        key = _key_for(project, marks, database)
        Documents(database).put(_KIND, key, json.dumps(asdict(marks)))
    return replace(project, key=key)


def stored_key(project: Project, database: Database) -> str:
    """The key that `registered` would give. It only reads, and so waits for no writer."""
    if project.key == "gallery":
        return project.key
    return _key_for(project, marks_of(project), database)


def known_projects(database: Database, key: str | None = None) -> Iterator[Project]:
    """Those that are where they were last opened, the latest first; or the one with this key."""
    if key == "gallery":
        yield gallery()
        return
    documents = Documents(database)
    keys = documents.names(_KIND)
    for each in keys if key is None else [key]:
        file = json.loads(documents.get(_KIND, each))["file"] if each in keys else each
        if Path(file).is_absolute():
            with suppress(LoadError):
                yield open_project(file)


def _key_for(project: Project, here: Marks, database: Database) -> str:
    documents = Documents(database)
    known = {key: Marks(**json.loads(documents.get(_KIND, key))) for key in documents.names(_KIND)}
    # On a server, a path that this machine lacks may be a colleague's.
    local = {
        key: marks
        for key, marks in known.items()
        if marks.machine == here.machine or not database.is_postgres
    }
    # The surest first, and of equals the one that was opened last.
    matches = (
        *(key for key, marks in local.items() if _is_same_file(marks, here)),
        *(key for key, marks in known.items() if marks.file == here.file),
    )
    if matches:
        return matches[0]
    unregistered = _graphs_by_project(database, but=set(known))
    if here.file in unregistered:
        return here.file
    moved = (
        *(key for key, marks in local.items() if marks.code == here.code and _is_gone(marks.file)),
        *(key for key, graphs in unregistered.items() if _was_at(key, graphs, project, database)),
    )
    if moved:
        return moved[0]
    # The project that was first opened here may have moved away, with its key.
    return f"{here.file} {secrets.token_hex(4)}" if here.file in known else here.file


def _is_same_file(known: Marks, here: Marks) -> bool:
    same_folder = bool(here.folder) and known.folder == here.folder
    return same_folder and Path(known.file).name == Path(here.file).name


def _is_gone(file: str) -> bool:
    """A copy's original is still there. So may be a file that we are not allowed to see."""
    try:
        Path(file).lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _graphs_by_project(database: Database, but: set[str]) -> dict[str, set[str]]:
    """The projects that have runs, the last used first, with the graphs of those."""
    found: dict[str, set[str]] = {}
    for project, graph in database.rows(
        "SELECT project, graph FROM graphstep_runs GROUP BY project, graph"
        " ORDER BY max(updated) DESC"
    ):
        if project not in but:
            found.setdefault(project, set()).add(graph)
    return found


def _was_at(key: str, graphs: set[str], project: Project, database: Database) -> bool:
    """For runs from before there was a register, of which only names are known."""
    return (
        not database.is_postgres
        and Path(key).is_absolute()
        and Path(key).parts[-2:] == project.file.parts[-2:]
        and any(card.id in graphs for card in project.cards)
        and _is_gone(key)
    )
