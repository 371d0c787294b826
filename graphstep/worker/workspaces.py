"""The projects that this app process shows, each with its one worker."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

from graphstep.project.project import PROJECT_VARIABLE, Project, gallery, open_project
from graphstep.storage.database import default_path
from graphstep.worker.api import Workspace
from graphstep.worker.client import Client, connect

_clients: dict[tuple[Project, Path | str], Client] = {}
_lock = threading.Lock()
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
    return _for_asker(client(project)) if _for_asker else client(project)


def client(project: Project) -> Client:
    """The project's client, whoever asks. The first call starts its worker."""
    key = (project, default_path())
    with _lock:
        if key not in _clients:
            _clients[key] = connect(*key)
        return _clients[key]


def frozen_clients() -> list[Client]:
    """The clients whose workers answer nothing, since a node keeps the interpreter lock."""
    with _lock:
        started = list(_clients.values())
    return [each for each in started if each.is_frozen()]


def share_workspaces(for_asker: Callable[[Client], Workspace]) -> None:
    """From now on, `workspace` gives what this makes of a client for whoever is asking."""
    global _for_asker
    _for_asker = for_asker


def close_workspaces() -> None:
    """End every worker that `workspace` has started."""
    with _lock:
        while _clients:
            _clients.popitem()[1].close()
