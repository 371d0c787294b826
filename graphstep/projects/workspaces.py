"""The projects that this app process shows, each with its one worker."""

from __future__ import annotations

import os
import threading
from functools import cache
from pathlib import Path

from graphstep.projects.api import Workspace
from graphstep.projects.client import Client, connect
from graphstep.projects.project import PROJECT_VARIABLE, Project, gallery, open_project
from graphstep.storage.database import default_path

_clients: dict[tuple[Project, Path | str], Client] = {}
_lock = threading.Lock()
_open_once = cache(open_project)


def app_projects() -> tuple[Project, ...]:
    """The project that $GRAPHSTEP_PROJECT names, as last reloaded, and then the gallery."""
    path = os.environ.get(PROJECT_VARIABLE)
    if path and (own := _open_once(path)) != gallery():
        client = _clients.get((own, default_path()))
        return (client.project if client else own, gallery())
    return (gallery(),)


def workspace(project: Project) -> Workspace:
    """The project's workspace on the default database. The first call starts its worker."""
    key = (project, default_path())
    with _lock:
        if key not in _clients:
            _clients[key] = connect(*key)
        return _clients[key]


def close_workspaces() -> None:
    """End every worker that `workspace` has started."""
    with _lock:
        while _clients:
            _clients.popitem()[1].close()
