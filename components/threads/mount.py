"""Another program's threads, as an element of a Streamlit page."""

from __future__ import annotations

import streamlit as st

from components.browser import component
from components.mounting import keep_address, leave_if_asked, log_of, opened
from components.threads import scene
from components.threads.actions import perform
from components.threads.state import ThreadsScreen
from components.workbench.link import Link

_KEY = "threads"


def threads() -> None:
    """Show what the address names, or else what this tab had open, and keep the address current."""
    _live(*opened(_KEY, ThreadsScreen))


@st.fragment
def _live(screen: ThreadsScreen, link: Link) -> None:
    with link.lock:
        for event in link.receive(log_of(_KEY)):
            perform(screen, event)
        leave_if_asked(screen)
        keep_address(screen.address)
        data = link.receipt() | {"parts": link.parts(**scene.parts(screen))}
        component("threads.js", key=_KEY, data=data, reports="log")
