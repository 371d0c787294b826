"""Following the user's project as its files are saved."""

from __future__ import annotations

import streamlit as st
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from components import server
from components.markup import render
from components.visitor import asker
from graphstep.projects.api import Freshness
from graphstep.projects.workspaces import app_projects, workspace

_LOADER = (server.WEB / "loader.js").read_text(encoding="utf-8")


def follow() -> None:
    """Rerun the page after each save, and say so if a change cannot be taken up."""
    if len(app_projects()) == 1 or not asker().is_teacher:
        return
    forced = st.button(
        "Reload",
        icon=":material/refresh:",
        type="tertiary",
        help="Saved Python files reload by themselves. Use this after changing a data file"
        " or installing a package.",
    )
    freshness = _reload(force=forced)
    component = st.components.v2.component("graphstep_reloading", js=_LOADER)
    data = {"web": server.web_url(), "script": "reloading.js", "url": _url()}
    component(
        key="reload-watcher",
        data=[data | {"shown": _mark(freshness)}],
        on_saved_change=lambda: None,
    )
    if freshness.problem or freshness.waiting:
        st.html(render("reloading", freshness=freshness))


def routes() -> list[BaseRoute]:
    return [Route(_url(), _serve, methods=["POST"])]


def _url() -> str:
    return server.url("reload")


def _serve(request: Request) -> Response:
    return JSONResponse(_mark(_reload()))


def _reload(*, force: bool = False) -> Freshness:
    return workspace(app_projects()[0]).reload(force=force)


def _mark(freshness: Freshness) -> str:
    return f"{freshness.revision} {freshness.waiting} {freshness.problem}"
