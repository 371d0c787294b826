"""The pages and routes that the app has only in a workshop."""

from __future__ import annotations

import streamlit as st
from starlette.routing import BaseRoute

from components.visitor import asker
from graphstep.features.workshop.settings import workshop


def pages() -> list[st.Page]:
    if workshop() is None:
        return []
    if not asker().is_teacher:
        return [st.Page("pages/follow.py", title="Follow")]
    return [
        st.Page("pages/room.py", title="Room"),
        st.Page("pages/follow.py", title="Follow", visibility="hidden"),
    ]


def routes() -> list[BaseRoute]:
    if workshop() is None:
        return []
    from components.room import pulse

    return pulse.routes()
