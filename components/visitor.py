"""Who is asking: which browser, and in a workshop which visitor."""

from __future__ import annotations

import secrets

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from components.markup import render
from components.owner_only import OwnerOnly
from components.server import logo
from graphstep.features.workshop import door
from graphstep.features.workshop.keys import keys
from graphstep.features.workshop.settings import Limits, workshop
from graphstep.features.workshop.visitors import HEADER, TEACHER, Visitor
from graphstep.server.streamlit_internals import is_in_script_run
from graphstep.worker.workspaces import share_workspaces

_COOKIE = "graphstep_visitor"


def asker() -> Visitor:
    """Whose script run, or whose request to a route of ours, this is.

    In a workshop it raises anywhere else, such as on a thread of one's own, and so does
    `workspace()`: nobody is taken for the teacher.
    """
    if workshop() is None:
        return TEACHER
    if is_in_script_run():
        return Visitor(st.context.headers[HEADER])
    return door.asking.get()


def limits() -> Limits | None:
    """The asker's. The teacher has none."""
    settings = workshop()
    return settings.limits if settings and not asker().is_teacher else None


def check_upload(size: int) -> None:
    """Refuse a file that is over the asker's limit, before the app itself reads it."""
    if own := limits():
        own.check_upload(size)


def visitor() -> str:
    """A name for this browser until it is closed; without cookies, for this tab's session."""
    if workshop():
        return asker().id
    own: str = st.session_state.setdefault(_COOKIE, secrets.token_hex(16))
    return st.context.cookies.get(_COOKIE) or own


def middleware() -> list[Middleware]:
    """Who is let in: in a workshop those with its codes, and otherwise the owner alone."""
    if (settings := workshop()) is None:
        return [Middleware(OwnerOnly), Middleware(_naming)]
    from graphstep.features.workshop.workspace import workspace_of

    share_workspaces(lambda client: workspace_of(asker(), client))
    return [Middleware(door.Door, settings, keys(), _code_page)]


def _code_page(problem: str, query: list[tuple[str, str]]) -> str:
    return render("door", problem=problem, query=query, logo=logo())


def _naming(app: ASGIApp) -> ASGIApp:
    async def named(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_name(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/html"):
                    cookie = f"{_COOKIE}={secrets.token_hex(16)}; Path=/; HttpOnly; SameSite=Lax"
                    headers.append("Set-Cookie", cookie)
            await send(message)

        is_new = scope["type"] == "http" and _COOKIE not in HTTPConnection(scope).cookies
        await app(scope, receive, send_with_name if is_new else send)

    return named
