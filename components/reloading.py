"""Following the user's project as its files are saved."""

from __future__ import annotations

import streamlit as st
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from components import server
from components.browser import component
from components.markup import render
from components.visitor import asker
from graphstep.worker.api import Freshness
from graphstep.worker.workspaces import app_projects, frozen_clients, workspace

_SEEN = "project-revision"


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
    if freshness.revision > st.session_state.get(_SEEN, freshness.revision):
        st.toast("Your project was reloaded.", icon=":material/refresh:")
    st.session_state[_SEEN] = freshness.revision
    data = {"url": _url(), "shown": _mark(freshness)}
    component("reloading.js", key="reload-watcher", data=data, reports="saved")
    if freshness.problem or freshness.waiting:
        st.html(render("reloading", freshness=freshness))


def revision() -> int:
    """The revision of the project's code, as this tab last saw it."""
    return int(st.session_state.get(_SEEN, 0))


def routes() -> list[BaseRoute]:
    return [Route(_url(), _serve, methods=["POST"])]


def _url() -> str:
    return server.url("reload")


def _serve(request: Request) -> Response:
    return JSONResponse(_mark(_reload()))


def _reload(*, force: bool = False) -> Freshness:
    return workspace(app_projects()[0]).reload(force=force)


def _mark(freshness: Freshness) -> str:
    """The page reruns when this changes: for new code, or to offer Stop for a frozen worker."""
    return f"{freshness.revision} {freshness.waiting} {freshness.problem} {len(frozen_clients())}"
