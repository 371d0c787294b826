"""Outside a workshop, the app is for the account that started it: it runs Python as that."""

from __future__ import annotations

import secrets
import sys

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from components.markup import render
from components.server import logo, url
from graphstep.server.access import TOKEN, TOKEN_PARAMETER, with_token
from graphstep.server.connections import is_own_connection

_PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}


class OwnerOnly:
    """Admits a request of any kind if its connection is the owner's, or if it has the token."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._has_told = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        if scope.get("method") == "GET" and _is_token(request.query_params.get(TOKEN_PARAMETER)):
            return await _admission(request)(scope, receive, send)
        if _is_token(request.cookies.get(_cookie(request))) or _is_from_owner(request):
            return await self._app(scope, receive, send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        if "text/html" in request.headers.get("accept", ""):
            self._tell_owner(request)
        page = render("owner_only", logo=logo(), is_stale=TOKEN_PARAMETER in request.query_params)
        return await HTMLResponse(page, 403, _PRIVATE)(scope, receive, send)

    def _tell_owner(self, request: HTTPConnection) -> None:
        """It may be the owner after all: through a container's port, or after `sudo graphstep`."""
        if not self._has_told:
            self._has_told = True
            link = with_token(f"http://127.0.0.1:{_port(request)}{url('').rstrip('/')}")
            print(f"A browser was refused. If it was yours, open {link}", file=sys.stderr)


def _is_token(text: str | None) -> bool:
    return secrets.compare_digest((text or "").encode(), TOKEN.encode())


def _is_from_owner(request: HTTPConnection) -> bool:
    # The web server puts what this header claims in place of the client's real address. And a
    # proxy that the owner runs may speak for anyone.
    if "x-forwarded-for" in request.headers or request.client is None:
        return False
    return is_own_connection(request.client, request.scope["server"])


def _admission(request: HTTPConnection) -> Response:
    """Send the browser on to the same page, with the token in a cookie and not in its address."""
    rest = request.url.remove_query_params(TOKEN_PARAMETER).query
    # One slash only: after two, a browser would read another site's name.
    page = "/" + request.scope["path"].lstrip("/\\")
    response = RedirectResponse(f"{page}{rest and '?'}{rest}", 303, _PRIVATE)
    response.set_cookie(_cookie(request), TOKEN, httponly=True)
    return response


def _cookie(request: HTTPConnection) -> str:
    """A browser keeps one set of cookies for all the ports of a host."""
    return f"graphstep_token_{_port(request)}"


def _port(request: HTTPConnection) -> int:
    return int(request.scope["server"][1])
