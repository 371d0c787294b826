"""What the pages that are one script have in common: their state, its address, and its events."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar
from urllib.parse import urljoin

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from components import server
from components.workbench.link import Link
from graphstep.errors import GraphstepError

Destination = tuple[str, dict[str, str]]
"""A page's file, and its query."""


class Screen(Protocol):
    @property
    def address(self) -> dict[str, str]: ...

    def follow(self, query: Mapping[str, str]) -> None:
        """Show what an address names."""

    def refuse(self, error: GraphstepError) -> None:
        """Say why it cannot."""


class Leaving(Protocol):
    leaves_for: Destination | None


S = TypeVar("S", bound=Screen)


def opened(key: str, make: Callable[[], S]) -> tuple[S, Link]:
    """This tab's screen, turned to the address. Call it in a whole rerun, not in a fragment."""
    if f"{key}-screen" not in st.session_state:
        st.session_state[f"{key}-screen"] = make(), Link()
    screen, link = st.session_state[f"{key}-screen"]
    with link.lock:
        query = st.query_params.to_dict()
        # The navigation's links have no query, and lead back to what was open.
        is_asked_for = is_address_new(key) and (query or key in st.session_state)
        try:
            screen.follow(query if is_asked_for else screen.address)
        except GraphstepError as error:
            screen.refuse(error)
    return screen, link


def is_address_new(key: str) -> bool:
    """Whether the user has just come to the page of that element, or gone back or forward on it.

    Any other rerun carries the address that the browser had as it asked, which a click that was
    still being answered may have outdated.
    """
    context = get_script_run_ctx()
    # Streamlit forgets an element while another page is open.
    return key not in st.session_state or bool(context and context.is_history_navigation)


def log_of(key: str) -> dict[str, Any] | None:
    """The events that the script mounted under `key` has sent, for its `Link`."""
    log: dict[str, Any] | None = st.session_state.get(key, {}).get("log")
    return log


def keep_address(query: dict[str, str]) -> None:
    if st.query_params.to_dict() != query:
        st.query_params.from_dict(query)


def leave_if_asked(screen: Leaving) -> None:
    if screen.leaves_for:
        (page, query), screen.leaves_for = screen.leaves_for, None
        st.switch_page(page, query_params=query)


def url_of(page: str) -> str:
    """For a link to share. Just after a change of page, Streamlit's is still the last page's."""
    return urljoin(st.context.url or "", server.url(page))
