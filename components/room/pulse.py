"""What the teacher shows, in brief. A following page asks for more only when this has changed."""

from __future__ import annotations

import hashlib
from dataclasses import replace

from anyio import CapacityLimiter, to_thread
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from components import server
from graphstep.errors import GraphstepError
from graphstep.features.workshop.audience import audience_of
from graphstep.project.project import Project
from graphstep.views import RunView
from graphstep.worker.workspaces import app_projects, client

TURNS = CapacityLimiter(1)
"""Followers take turns on one thread, so the teacher's click competes with one of them at most."""


def on_show() -> tuple[Project, RunView] | None:
    for project in app_projects():
        if run := audience_of(client(project)).shown():
            return project, run
    return None


def of(run: RunView | None) -> str:
    """A digest of the run without its version, which each app process counts for itself."""
    text = repr(run and replace(run, version=0))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def url() -> str:
    return server.url("pulse")


def routes() -> list[BaseRoute]:
    return [Route(url(), _serve, methods=["POST"])]


async def _serve(request: Request) -> Response:
    try:
        found = await to_thread.run_sync(on_show, limiter=TURNS)
    except GraphstepError:
        return Response(status_code=503)
    run = found[1] if found else None
    moving = bool(run and run.running)
    return JSONResponse({"run": run.card.id if run else "", "pulse": of(run), "moving": moving})
