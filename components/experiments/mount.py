"""Experiments as an element of a Streamlit page."""

from __future__ import annotations

import streamlit as st

from components.browser import component
from components.experiments.actions import perform
from components.experiments.desk import Desk
from components.experiments.scene import scene
from components.graph_picker import DEBUGGER
from components.workbench.link import Link
from graphstep.errors import GraphstepError

_KEY = "experiments"


def experiments() -> None:
    """Show what the address names, or else what this tab had open."""
    with st.spinner("Loading the graphs…"):
        if "experiments-desk" not in st.session_state:
            st.session_state["experiments-desk"] = Desk(), Link()
        desk, link = st.session_state["experiments-desk"]
        with link.lock:
            try:
                desk.follow(st.query_params.to_dict())
            except GraphstepError as error:
                desk.errors["main"] = error
    _live(desk, link)


@st.fragment
def _live(desk: Desk, link: Link) -> None:
    with link.lock:
        for event in link.receive(st.session_state.get(_KEY, {}).get("log")):
            perform(desk, event)
        if desk.debug:
            query, desk.debug = desk.debug, None
            st.switch_page(DEBUGGER, query_params=query)
        component("experiments.js", key=_KEY, data=scene(desk, link), reports="log")
        if st.query_params.to_dict() != desk.address:
            st.query_params.from_dict(desk.address)
