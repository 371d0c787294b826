"""The projects that this app process shows, each with its one worker."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

from graphstep.common.sharing import is_shared
from graphstep.errors import NotFoundError
from graphstep.project.project import PROJECT_VARIABLE, Project, gallery, open_project
from graphstep.project.register import stored_key
from graphstep.storage.database import Database, default_path
from graphstep.storage.runs import Runs
from graphstep.views import RunCard
from graphstep.worker.api import Workspace
from graphstep.worker.client import Client, connect
from graphstep.worker.programs.api import OutsideProject
from graphstep.worker.programs.routing import OutsideWorkspace

_clients: dict[tuple[Project, Path | str], Client] = {}
_outside: dict[tuple[Project, Path | str], OutsideWorkspace] = {}
_databases: dict[Path | str, Database] = {}
_lock = threading.RLock()
_open_once = cache(open_project)
_for_asker: Callable[[Client], Workspace] | None = None


def app_projects() -> tuple[Project, ...]:
    """The project that $GRAPHSTEP_PROJECT names, as last reloaded, and then the gallery."""
    path = os.environ.get(PROJECT_VARIABLE)
    if path and (own := _open_once(path)) != gallery():
        started = _clients.get((own, default_path()))
        return (started.project if started else own, gallery())
    return (gallery(),)


def workspace(project: Project) -> Workspace:
    """The project's workspace on the default database. On a shared app, it is the asker's own."""
    if isinstance(project, OutsideProject):
        return outside_workspace(project)
    return _for_asker(client(project)) if _for_asker else client(project)


def client(project: Project) -> Client:
    """The project's client, whoever asks. The first call starts its worker."""
    key = (project, default_path())
    with _lock:
        if key not in _clients:
            _clients[key] = connect(*key)
        return _clients[key]


def project_of_run(card: RunCard) -> Project:
    """The app's project that a run belongs to, or else one that stands for wherever it is from."""
    if is_shared():  # It has no other runs, and a guest's card has the key without its folder.
        return gallery() if card.project == gallery().key else app_projects()[0]
    for project in app_projects():
        if _is_key_of(project, card.project, app_database()):
            return project
    return OutsideProject.of(card.project)


def stored_run(run_id: str) -> RunCard | None:
    """The card of any run in the database. A shared app finds runs only through a workspace."""
    if not run_id or is_shared():
        return None
    try:
        return Runs(app_database()).card(run_id)
    except NotFoundError:
        return None


def outside_run(run_id: str) -> tuple[RunCard, OutsideWorkspace] | None:
    """A stored run with its workspace, if there is such a run and it is of none of the projects."""
    if (card := stored_run(run_id)) is None:
        return None
    project = project_of_run(card)
    return (card, outside_workspace(project)) if isinstance(project, OutsideProject) else None


def outside_workspace(project: OutsideProject) -> OutsideWorkspace:
    if is_shared():
        raise NotFoundError("A shared app opens only the runs of its own projects.")
    key = (project, db := default_path())
    with _lock:
        if key not in _outside:
            _outside[key] = OutsideWorkspace(
                project.key, db, app_database(), lambda: client(gallery())
            )
        return _outside[key]


def started_clients() -> list[Client]:
    with _lock:
        return list(_clients.values())


def frozen_clients() -> list[Client]:
    """The clients whose workers answer nothing, since a node keeps the interpreter lock."""
    return [each for each in started_clients() if each.is_frozen()]


def share_workspaces(for_asker: Callable[[Client], Workspace]) -> None:
    """From now on, `workspace` gives what this makes of a client for whoever is asking."""
    global _for_asker
    _for_asker = for_asker


def close_workspaces() -> None:
    """End every worker that `workspace` has started."""
    with _lock:
        while _clients:
            _clients.popitem()[1].close()
        while _outside:
            _outside.popitem()[1].close()
        while _databases:
            _databases.popitem()[1].close()


@cache
def _is_key_of(project: Project, key: str, database: Database) -> bool:
    return key == stored_key(project, database)


def app_database() -> Database:
    """The app's own connection to the default database."""
    with _lock:
        if (db := default_path()) not in _databases:
            _databases[db] = Database(db)
        return _databases[db]
