"""A short way round Streamlit for stepping and scrubbing.

A rerun has Streamlit render its whole page again, which costs more than the step itself. So the
browser posts the log of such events here, and gets what a rerun would have sent. It is the same
log and the same `Link`, so if this way fails, the browser just sends it through Streamlit.

A page round the workbench can also ask here for the diagram that one of its events will lead to.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from components import server
from components.screen.link import Link
from components.visitor import asker
from components.workbench import scene
from components.workbench.events import Event, perform
from components.workbench.session import Session
from graphstep.features.workshop.visitors import Visitor
from graphstep.views import GraphView

Foresee = Callable[[Event], GraphView | None]

# Their handlers need nothing of Streamlit, and leave the page's address as it is.
_DRIVING = ("step", "into", "line", "over", "out", "continue", "pause", "stop")
IN_TRACE = ("trace_pick", "trace_fold", "trace_fold_all", "trace_filter", "trace_page", "follow")
ACTIONS = (*_DRIVING, *IN_TRACE, "back", "look", "refresh", "edit_typed")
_MAX_BYTES = 1_000_000
_by_token: WeakValueDictionary[str, LinkedSession] = WeakValueDictionary()


@dataclass
class LinkedSession:
    """A session with its link. It can be reached by the link's token while a page holds it."""

    session: Session
    link: Link = field(default_factory=Link)
    owner: Visitor = field(default_factory=asker, kw_only=True)
    foresee: Foresee = field(default=lambda _: None, kw_only=True)
    """It is called while the page may be rerunning, and must change nothing."""
    actions: ClassVar[tuple[str, ...]] = ACTIONS
    limiter: ClassVar[CapacityLimiter | None] = None
    """Limits the threads that answer for sessions of this class."""

    def __post_init__(self) -> None:
        _by_token[self.link.token] = self

    def stage(self, log: dict[str, Any] | None) -> dict[str, Any]:
        """Carry out what is new in the log. The caller holds the link's lock."""
        for event in self.link.receive(log):
            self.carry_out(event)
        return scene.stage(self.session, self.link)

    def carry_out(self, event: Event) -> None:
        perform(self.session, event)

    def panels(self) -> dict[str, object]:
        return scene.panels(self.session, self.link)


def url() -> str:
    return server.url("workbench")


def routes() -> list[BaseRoute]:
    return [Route(url() + "/{half}", _serve, methods=["POST"])]


async def _serve(request: Request) -> Response:
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > _MAX_BYTES:
        return Response(status_code=413)
    try:
        log = await request.json()
        linked = _by_token[log["token"]]
        if linked.owner != asker():
            return Response(status_code=404)
        if any(event["action"] not in linked.actions for event in log["events"]):
            return Response(status_code=400)
    except (ValueError, LookupError, TypeError, RecursionError):
        return Response(status_code=404)
    if request.path_params["half"] == "file":
        file, linked.session.download = linked.session.download, None
        return Response(file.content) if file else Response(status_code=404)
    half = request.path_params["half"]
    reply = await to_thread.run_sync(_reply, linked, log, half, limiter=linked.limiter)
    return Response(reply, media_type="application/json")


def _reply(linked: LinkedSession, log: dict[str, Any], half: str) -> str:
    if half == "foresee":
        graph = linked.foresee(Event(*log["event"]))
        return json.dumps(scene.foreseen(graph) if graph else {})
    with linked.link.lock:
        if half == "stage":
            return json.dumps(linked.stage(log))
        return json.dumps(linked.panels())
