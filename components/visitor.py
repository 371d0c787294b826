"""Telling one browser from another, for what must outlast a reload of the page."""

from __future__ import annotations

import secrets

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_COOKIE = "graphstep_visitor"


def visitor() -> str:
    """A name for this browser until it is closed; without cookies, for this tab's session."""
    own: str = st.session_state.setdefault(_COOKIE, secrets.token_hex(16))
    return st.context.cookies.get(_COOKIE) or own


def middleware() -> Middleware:
    return Middleware(_naming)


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
