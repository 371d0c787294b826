"""Experiments as an element of a Streamlit page."""

from __future__ import annotations

import streamlit as st

from components.browser import component
from components.experiments.actions import perform
from components.experiments.scene import scene
from components.experiments.state import ExperimentsScreen
from components.mounting import keep_address, leave_if_asked, log_of, opened
from components.workbench.link import Link

_KEY = "experiments"


def experiments() -> None:
    """Show what the address names, or else what this tab had open."""
    with st.spinner("Loading the graphs…"):
        screen, link = opened(_KEY, ExperimentsScreen)
    _live(screen, link)


@st.fragment
def _live(screen: ExperimentsScreen, link: Link) -> None:
    with link.lock:
        for event in link.receive(log_of(_KEY)):
            perform(screen, event)
        leave_if_asked(screen)
        component("experiments.js", key=_KEY, data=scene(screen, link), reports="log")
        keep_address(screen.address)
