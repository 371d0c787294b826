"""The comparison as an element of a Streamlit page."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

import streamlit as st

from components.browser import component
from components.compare.pair import SIDES, Pair
from components.compare.paths import path_marks
from components.graph_picker import DEBUGGER, address, graph_name
from components.markup import render
from components.mounting import keep_address, log_of
from components.run_list import StoredRun
from components.workbench.drawing import drawing
from components.workbench.events import Event
from components.workbench.link import Link
from graphstep.errors import GraphstepError
from graphstep.views import RunCard

_KEY = "compare"


def comparison(runs: Sequence[StoredRun]) -> None:
    """Compare the runs that the address names as `a` and `b`, and keep the address current."""
    link = st.session_state.setdefault("compare-link", Link())
    pair, earlier = Pair(runs), st.session_state.get("compare-pair")
    st.session_state["compare-pair"] = pair
    try:
        pair.choose(st.query_params.to_dict())
        if earlier and _cards(earlier) == _cards(pair):
            pair.at, pair.page = earlier.at, earlier.page
    except GraphstepError as error:
        pair.error = error
    _live(pair, link)


def _cards(pair: Pair) -> list[RunCard]:
    return [run.card for run in (pair.first, pair.second) if run]


@st.fragment
def _live(pair: Pair, link: Link) -> None:
    with link.lock:
        states = None
        try:
            for event in link.receive(log_of(_KEY)):
                pair.error = None
                _perform(pair, event)
            states = pair.states()
        except GraphstepError as error:
            pair.error = error
        found = pair.comparison
        values = {"pair": pair, "states": states, "graph_name": graph_name}
        parts = {"head": render("compare/head", **values), "zoom": render("zoom")}
        if found:
            parts["drawing"] = drawing(found.topology, frozenset())
            parts["differences"] = render("compare/differences", **values)
        data = link.receipt() | {
            "graph": "comparison",
            "marks": [asdict(mark) for mark in path_marks(found)] if found else [],
            "parts": link.parts(**parts),
        }
        component("compare.js", key=_KEY, data=data, reports="log")
    if pair.error is None:
        keep_address(pair.address)


def _perform(pair: Pair, event: Event) -> None:
    match event.action:
        case "choose":
            pair.choose({side: run_id for side, run_id in event.typed.items() if run_id})
        case "swap":
            pair.choose(dict(zip(SIDES, reversed(pair.address.values()), strict=False)))
        case "look" if pair.comparison:
            pair.look_at([int(index) for index in event.value.split()])
        case "page":
            pair.page = int(event.value)
        case "open" if run := (pair.first, pair.second)[side := int(event.value)]:
            query = {"run": run.card.id, "at": str(pair.at[side])}
            st.switch_page(DEBUGGER, query_params=address(run.project, run.card.graph) | query)
