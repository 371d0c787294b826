"""Putting a screen on a Streamlit page: its state, its address, its events and its reply."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from urllib.parse import urljoin

import streamlit as st

from components import server
from components.browser import component
from components.screen.events import Event
from components.screen.link import Link
from components.screen.state import Destination, Screen
from graphstep.errors import GraphstepError
from graphstep.server.streamlit_internals import is_history_navigation

S = TypeVar("S", bound=Screen)


@dataclass(frozen=True)
class Scene:
    """What the browser is sent of a screen."""

    parts: dict[str, str]
    """The HTML of each `data-part` element. Only the parts that changed are sent."""
    data: dict[str, object] = field(default_factory=dict)
    """More for the page's script. While `busy` is true, it keeps sending `refresh`."""
    keeps_address: bool = False
    """True leaves the address as it is, and does not set it to the screen's."""


@dataclass(frozen=True)
class Page(Generic[S]):
    """A screen as a page of the app. In the browser, `web/<name>.js` shows it."""

    name: str
    perform: Callable[[S, Event], None]
    scene: Callable[[S], Scene]
    layout: Callable[[S, Callable[[], None]], None] = lambda screen, show_scene: show_scene()
    """Shows the scene, with whatever belongs beside it."""
    before_events: Callable[[S], None] = lambda screen: None

    def show(self, make: Callable[[], S], waiting: str) -> None:
        """Show what the address names, or else what this browser tab had open.

        `make` gives the tab's screen at its first visit. `waiting` is said while that takes long.
        """
        with st.spinner(waiting):
            if f"{self.name}-screen" not in st.session_state:
                st.session_state[f"{self.name}-screen"] = make()
            screen = st.session_state[f"{self.name}-screen"]
            self._follow_address(screen)
        self.mount(screen)

    def mount(self, screen: S) -> None:
        """Show a screen as it is, and answer its events until the next rerun of the whole app."""
        _answer(self, screen, self._link())

    def _link(self) -> Link:
        link: Link = st.session_state.setdefault(f"{self.name}-link", Link())
        return link

    def _follow_address(self, screen: S) -> None:
        with self._link().lock:
            query = st.query_params.to_dict()
            # The navigation's links have no query, and lead back to what was open.
            is_asked_for = is_address_new(self.name) and (query or self.name in st.session_state)
            try:
                screen.follow(query if is_asked_for else screen.address)
            except GraphstepError as error:
                screen.refuse(error)


@st.fragment
def _answer(page: Page[S], screen: S, link: Link) -> None:
    def show_scene() -> None:
        scene = page.scene(screen)
        data = link.receipt() | scene.data | {"parts": link.parts(**scene.parts)}
        component(f"{page.name}.js", key=page.name, data=data, reports="log")
        if not scene.keeps_address and st.query_params.to_dict() != screen.address:
            st.query_params.from_dict(screen.address)

    with link.lock:
        page.before_events(screen)
        for event in link.receive(log_of(page.name)):
            page.perform(screen, event)
        destination, screen.leaves_for = screen.leaves_for, None
        leave_for(destination)
        page.layout(screen, show_scene)


def is_address_new(key: str) -> bool:
    """Whether the user has just come to the page of that element, or gone back or forward on it.

    Any other rerun carries the address that the browser had as it asked, which a click that was
    still being answered may have outdated.
    """
    # Streamlit forgets an element while another page is open.
    return key not in st.session_state or is_history_navigation()


def log_of(key: str) -> dict[str, Any] | None:
    """The events that the script mounted under `key` has sent, for its `Link`."""
    log: dict[str, Any] | None = st.session_state.get(key, {}).get("log")
    return log


def leave_for(destination: Destination | None) -> None:
    if destination:
        page, query = destination
        st.switch_page(page, query_params=query)


def url_of(page: str) -> str:
    """A page's whole URL. Just after a change of page, Streamlit's is still the last page's."""
    return urljoin(st.context.url or "", server.url(page))
