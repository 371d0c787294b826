"""A workshop as its command starts it, on this machine only, and browsers of the plainest kind."""

import secrets
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from bench import app
from graphstep.common import sharing
from graphstep.features.workshop import settings
from graphstep.features.workshop.api import Teaching
from graphstep.features.workshop.visitors import Visitor
from graphstep.features.workshop.workspace import workspace_of
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from tests.projects.support import settle

PROJECT = Path(__file__).parent / "project"
KEY = "sk-the-teachers-own-1234"


class Workshop(app.Workshop):
    def stranger(self, **options):
        return httpx.Client(base_url=self.url, trust_env=False, timeout=60, **options)

    def visitor(self):
        client = self.stranger()
        assert client.get("/", params={"code": self.code}).status_code == 303
        return client


@contextmanager
def worker(project, folder, lent=None, **limits):
    """The teacher's workspace on a workshop's real worker."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHSTEP_DB", str(folder / "runs.sqlite"))
        patch.setenv(sharing.VARIABLE, "")
        settings.Workshop("http://127.0.0.1", settings.Limits(**limits), lent).announce()
        with connect(project, folder / "runs.sqlite") as teacher:
            yield teacher


def newcomer(teacher):
    return workspace_of(Visitor(secrets.token_hex(8)), teacher)


def ran(workspace, graph, input=None, **settings):
    """The view of a new run, after one Continue."""
    run = workspace.start(graph, input or {}, **settings).card.id
    workspace.command(run, Command("continue"), wait=30)
    return settle(workspace, run)


def show(teacher, view):
    teacher.service(Teaching).show(view.card.id)
    return view.card.id


def move(workspace, run, name, value=None):
    workspace.command(run, Command(name, value=value), wait=30)
    return settle(workspace, run)


def draft(node):
    return {
        "version": 1,
        "fields": [{"name": "text", "type": "text", "default": "x"}],
        "nodes": [{"name": "only", **node}],
        "edges": [
            {"source": "__start__", "target": "only"},
            {"source": "only", "target": "__end__"},
        ],
    }


def stack(*layers):
    return {"version": 1, "layers": list(layers)}


def said(text):
    return {"messages": [{"role": "user", "content": text}]}
