"""Watched programs in the top bar: which are attached, what waits, and where they pause."""

from __future__ import annotations

from functools import partial

import streamlit as st
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from components import server
from components.browser import component
from components.graph_picker import DEBUGGER
from components.markup import render
from graphstep.views import RunCard
from graphstep.worker.programs.api import Activity
from graphstep.worker.programs.attached import programs
from graphstep.worker.programs.meeting import Greeting

_MOST_LISTED = 5
_CHOSEN = "paused-run-chosen"


def follow() -> None:
    """Show the attached programs, and rerun the page when they or their invocations change."""
    if not programs.is_listening:
        return
    if chosen := st.session_state.pop(_CHOSEN, None):
        st.switch_page(DEBUGGER, query_params={"run": chosen})
    in_view = st.query_params.get("run", "")
    activity = programs.activity(in_view)
    data = {"url": _url(), "shown": _mark(activity, in_view), "run": in_view}
    component("watching.js", key="program-watcher", data=data, reports="changed")
    launches = _launches()
    if not (launches or programs.refusal or programs.breakpoints()):
        return
    waiting = _waiting_elsewhere(activity, in_view)
    label = f"{len(waiting):,} paused" if waiting else "Watching" if launches else "Not watching"
    icon = ":material/pause_circle:" if waiting else ":material/sensors:"
    with st.popover(label, icon=icon, type="tertiary", key="watching"):
        _menu(launches, waiting)
    if waiting and not in_view:
        with st.container(key="invocation-waits", horizontal=True, vertical_alignment="center"):
            _waiting_run(waiting[0], "card")


def routes() -> list[BaseRoute]:
    return [Route(_url(), _serve, methods=["POST"])]


def _menu(launches: list[tuple[Greeting, int]], waiting: list[RunCard]) -> None:
    if programs.refusal:
        st.html(render("error", message=programs.refusal, details=""))
    for card in waiting[:_MOST_LISTED]:
        with st.container(horizontal=True, vertical_alignment="center"):
            _waiting_run(card, "menu")
    for greeting, processes in launches:
        pausing = programs.pausing(greeting)
        st.html(render("watching/program", greeting=greeting, processes=processes, pausing=pausing))
        key = f"pause-{greeting.launch}"
        st.session_state[key] = pausing.at_start
        st.toggle("Pause each new invocation", key=key, on_change=_switch, args=[greeting, key])
    st.html(render("watching/breakpoints", by_graph=programs.breakpoints()))
    st.button(
        "Release all",
        on_click=programs.release,
        help="Remove every pause and breakpoint, and let the paused invocations go on.",
    )


def _switch(greeting: Greeting, key: str) -> None:
    programs.pause_at_start(greeting.launch, st.session_state[key])


def _waiting_run(card: RunCard, place: str) -> None:
    st.html(render("watching/waits", card=card))
    # A callback, because the next invocation's news may cut a rerun short.
    choose = partial(st.session_state.update, {_CHOSEN: card.id})
    st.button("Debug it", key=f"{place}-waits-{card.id}", type="primary", on_click=choose)


def _launches() -> list[tuple[Greeting, int]]:
    """Each attached program, with the number of its processes."""
    found: dict[str, list[Greeting]] = {}
    for process in programs.processes():
        found.setdefault(process.greeting.launch, []).append(process.greeting)
    return [(greetings[0], len(greetings)) for greetings in found.values()]


def _waiting_elsewhere(activity: Activity, in_view: str) -> list[RunCard]:
    return [card for card in activity.waiting if card.id != in_view]


def _url() -> str:
    return server.url("programs")


def _serve(request: Request) -> Response:
    in_view = request.query_params.get("run", "")
    return JSONResponse(_mark(programs.activity(in_view), in_view))


def _mark(activity: Activity, in_view: str) -> str:
    """The page reruns when this changes. It is empty while no program has come."""
    if not (programs.changes or programs.refusal):
        return ""
    waiting = [card.id for card in _waiting_elsewhere(activity, in_view)]
    graphs = activity.graphs if in_view else 0
    return str(
        [
            programs.changes,
            programs.refusal,
            activity.turns,
            graphs,
            waiting[:_MOST_LISTED],
            len(waiting),
        ]
    )
