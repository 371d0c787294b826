"""The door: no request of any kind gets past it without a ticket, which the join code buys."""

from __future__ import annotations

import secrets
import time
from collections import OrderedDict
from collections.abc import Callable
from contextvars import ContextVar
from urllib.parse import urlencode

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from graphstep.features.workshop.keys import CODE_PARAMETER, TEACHER_PARAMETER, Keys
from graphstep.features.workshop.settings import MEGABYTE, Workshop
from graphstep.features.workshop.visitors import HEADER, TEACHER, Visitor

MOST_GUESSES = 30
"""Wrong codes from one address in a minute. A whole room may share an address."""

NEW_CODE = "This workshop has a new code. Type it, and you have your work back."
NEW_LINK = "This workshop has new links. As its teacher, open your own from graphstep's terminal."
_GUESS_SECONDS = 60
_MOST_ADDRESSES = 10_000
_TICKET_SECONDS = 30 * 24 * 3600
_PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
# A body holds more than its file, and a page can tell of a file that is a little too large.
_ENVELOPE = 2

_Query = list[tuple[str, str]]

asking: ContextVar[Visitor] = ContextVar("graphstep_asking")
"""Whose request is being served."""


class Door:
    """`page` makes the HTML that asks for the code, given what went wrong and the query to keep."""

    def __init__(
        self, app: ASGIApp, workshop: Workshop, keys: Keys, page: Callable[[str, _Query], str]
    ) -> None:
        self._app = app
        self._workshop = workshop
        self._keys = keys
        self._cookie = keys.cookie
        self._page = page
        self._guesses: OrderedDict[str, list[float]] = OrderedDict()
        """When each address gave its latest wrong codes."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        visitor = self._keys.holder(request.cookies.get(self._cookie, ""))
        is_page = scope["type"] == "http" and scope["method"] == "GET"
        if is_page and request.query_params.keys() & {CODE_PARAMETER, TEACHER_PARAMETER}:
            return await self._try_code(request, visitor)(scope, receive, send)
        if visitor is None and scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        if visitor is None:
            return await self._refusal(request, self._what_changed(request), 403)(
                scope, receive, send
            )
        if scope["type"] == "http" and not visitor.is_teacher:
            limit = _ENVELOPE * MEGABYTE * self._workshop.limits.upload_mb
            if _length(request) > limit:
                text = f"In this workshop, the limit is {self._workshop.limits.upload_mb} MB."
                return await PlainTextResponse(text, 413)(scope, receive, send)
            receive = _within(limit, receive)
        name = HEADER.encode()
        headers = [pair for pair in scope["headers"] if pair[0].lower() != name]
        token = asking.set(visitor)
        try:
            scope = {**scope, "headers": [*headers, (name, visitor.id.encode())]}
            return await self._app(scope, receive, send)
        finally:
            asking.reset(token)

    def _what_changed(self, request: HTTPConnection) -> str:
        """What to tell a browser that was let in under earlier codes."""
        holders = self._keys.former_holders(request.cookies)
        if not holders:
            return ""
        return NEW_LINK if holders[0].is_teacher else NEW_CODE

    def _try_code(self, request: HTTPConnection, visitor: Visitor | None) -> Response:
        address, now = request.client.host if request.client else "", time.monotonic()
        recent = [then for then in self._guesses.get(address, ()) if now - then < _GUESS_SECONDS]
        query = request.query_params
        # While it lasts, the right code is refused too, or guessing would go on.
        if len(recent) >= MOST_GUESSES and (visitor is None or TEACHER_PARAMETER in query):
            return self._refusal(
                request, "Too many wrong codes came from here. Wait a minute.", 429
            )
        if self._keys.is_teachers(query.get(TEACHER_PARAMETER, "")):
            return self._admit(request, TEACHER)
        if visitor and TEACHER_PARAMETER not in query:
            return self._admit(request, visitor)
        if self._keys.is_code(query.get(CODE_PARAMETER, "")) and TEACHER_PARAMETER not in query:
            former = self._keys.former_visitor(request.cookies)
            return self._admit(request, former or Visitor(secrets.token_hex(8)))
        self._guesses[address] = [*recent, now]
        self._guesses.move_to_end(address)
        if len(self._guesses) > _MOST_ADDRESSES:
            self._guesses.popitem(last=False)
        return self._refusal(
            request, "That is not this workshop's code. Check it and try again.", 403
        )

    def _admit(self, request: HTTPConnection, visitor: Visitor) -> Response:
        """Send the browser on to the same page, with a ticket and with no code in its address."""
        query = urlencode(_without_codes(request))
        base = self._workshop.base_path
        # One slash only: after two, a browser would read another site's name.
        page = request.scope["path"].removeprefix(base).lstrip("/\\")
        response = RedirectResponse(f"{base}/{page}{query and '?'}{query}", 303, _PRIVATE)
        response.set_cookie(
            self._cookie,
            self._keys.ticket(visitor),
            _TICKET_SECONDS,
            path=base or "/",
            secure=self._workshop.url.startswith("https:"),
            httponly=True,
        )
        return response

    def _refusal(self, request: HTTPConnection, problem: str, status: int) -> Response:
        return HTMLResponse(self._page(problem, _without_codes(request)), status, _PRIVATE)


def _without_codes(request: HTTPConnection) -> _Query:
    secret = (CODE_PARAMETER, TEACHER_PARAMETER)
    return [pair for pair in request.query_params.multi_items() if pair[0] not in secret]


def _length(request: HTTPConnection) -> int:
    text = request.headers.get("content-length", "")
    return int(text) if text.isdecimal() else 0


def _within(limit: int, receive: Receive) -> Receive:
    """Hang up on a body that turns out longer than the limit."""
    read = 0

    async def limited() -> Message:
        nonlocal read
        message = await receive()
        read += len(message.get("body", b""))
        return {"type": "http.disconnect"} if read > limit else message

    return limited
