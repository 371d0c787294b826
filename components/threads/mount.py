"""The browser of another program's database, as an element of a Streamlit page."""

from __future__ import annotations

import streamlit as st

from components.browser import component
from components.graph_picker import DEBUGGER
from components.threads import scene
from components.threads.actions import perform
from components.threads.state import Browser
from components.workbench.link import Link
from graphstep.errors import GraphstepError

_KEY = "threads"


def thread_browser() -> None:
    """Show what the address names, or else what this tab had open, and keep the address current."""
    browser, link = st.session_state.setdefault("threads-session", (Browser(), Link()))
    with link.lock:
        try:
            # Only a whole rerun follows the address: a quick click may carry an outdated one.
            browser.follow(st.query_params.to_dict())
        except GraphstepError as error:
            browser.errors["list" if browser.db else "open"] = error
    _live(browser, link)


@st.fragment
def _live(browser: Browser, link: Link) -> None:
    with link.lock:
        for event in link.receive(st.session_state.get(_KEY, {}).get("log")):
            perform(browser, event)
        if browser.copied:
            query, browser.copied = browser.copied, None
            st.switch_page(DEBUGGER, query_params=query)
        if st.query_params.to_dict() != browser.address:
            st.query_params.from_dict(browser.address)
        reply = {**link.receipt(), "parts": link.parts(**scene.parts(browser))}
        component("threads.js", key=_KEY, data=reply, reports="log")
