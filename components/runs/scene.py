"""The parts of the Runs page, as HTML, and the route by which it learns of new runs."""

from __future__ import annotations

from contextlib import suppress
from typing import get_args

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from components import server
from components.graph_picker import graph_name
from components.markup import render
from components.runs.state import RunsScreen
from components.runs.stored import hidden_projects
from components.screen.mount import Scene
from components.visitor import asker
from graphstep.common.sharing import is_shared
from graphstep.errors import GraphstepError
from graphstep.views import RunCard, Status
from graphstep.worker import run_list
from graphstep.worker.workspaces import app_projects, project_of_run


def scene(screen: RunsScreen) -> Scene:
    mark = run_list.change_mark()
    try:
        cards = run_list.listed_runs(hidden_projects)
    except GraphstepError as error:
        cards, screen.errors["main"] = [], error
    listing = screen.listing(cards)
    page = run_list.in_detail([card for card, _ in listing.rows])
    rows = [(page[card.id], depth) for card, depth in listing.rows if card.id in page]
    values = {"screen": screen, "listing": listing, "total": len(cards)}
    return Scene(
        {
            "head": render(
                "runs/head", dropped=run_list.dropped(), kept=run_list.KEPT_RUNS, **values
            ),
            "filters": render("runs/filters", statuses=get_args(Status), **values),
            "list": render(
                "runs/list",
                rows=rows,
                graph_name=graph_name,
                origin_of=_origin_of,
                shown=_shown_run(),
                is_owners=not is_shared(),
                **values,
            ),
        },
        {
            "url": _url(),
            "mark": mark,
            "moving": any(card.status == "running" for card, _ in rows),
            "download": screen.download,
        },
    )


def _shown_run() -> str:
    """The id of the run that the asker shows to a workshop's room, or blank."""
    if not (is_shared() and asker().is_teacher):
        return ""
    from components.room.pulse import on_show

    with suppress(GraphstepError):  # The list itself says what is wrong.
        if found := on_show():
            return found[1].card.id
    return ""


def _origin_of(card: RunCard) -> str:
    """The program that made a run, or else the project whose graph the app ran."""
    if card.origin:
        return card.origin
    project = project_of_run(card)
    return project.name if project in app_projects() else card.project


def routes() -> list[BaseRoute]:
    return [Route(_url(), _serve, methods=["POST"])]


def _url() -> str:
    return server.url("runs-mark")


def _serve(request: Request) -> Response:
    return JSONResponse(run_list.change_mark())
