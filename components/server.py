"""Where the app is mounted, and the guards that we add to Streamlit's web server."""

from __future__ import annotations

from pathlib import Path

import streamlit as st
from markupsafe import Markup
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

WEB = Path(__file__).parent / "web"

# Streamlit needs inline scripts and blobs. What matters here is that no other host is named.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'"


def url(path: str) -> str:
    """The address of a path of this app, wherever it is mounted."""
    base = st.get_option("server.baseUrlPath").strip("/")
    return f"/{base}/{path}" if base else f"/{path}"


def logo() -> Markup:
    """For a page that is served to those outside, who can fetch no file."""
    return Markup((WEB / "logo.svg").read_text(encoding="utf-8"))


def middleware() -> list[Middleware]:
    # Streamlit applies `allowedHosts` to its websocket alone.
    hosts = list(st.get_option("server.allowedHosts")) or None
    return [
        Middleware(TrustedHostMiddleware, allowed_hosts=hosts),
        Middleware(_same_origin),
        Middleware(_stay_local),
    ]


def _same_origin(app: ASGIApp) -> ASGIApp:
    """Refuse other sites' pages. Streamlit would ask the internet for our address to judge one."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        origin = headers.get("origin")
        if origin is None or origin.partition("://")[2] == headers.get("host"):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse("Other sites may not use this app.", 403)(scope, receive, send)

    return guarded


def _stay_local(app: ASGIApp) -> ASGIApp:
    """Have the browser itself refuse any request to another host."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        await app(scope, receive, send_with_policy)

    return guarded
