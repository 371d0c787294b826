"""The offer to run a project on graphstep's libraries, where its own cannot be stepped."""

from __future__ import annotations

from contextlib import suppress

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.errors import StreamlitDuplicateElementKey

from components.markup import render
from components.visitor import asker
from graphstep.errors import GraphstepError, UnsupportedError
from graphstep.project.interpreter import replace_libraries
from graphstep.worker.workspaces import app_projects, client, workspace


def offer_fallback(error: UnsupportedError) -> None:
    """Say why, and make the offer, unless this page has done so already."""
    with (
        suppress(StreamlitDuplicateElementKey),
        st.container(key="fallback", horizontal=True, vertical_alignment="center", gap="medium"),
    ):
        st.html(render("fallback", project=app_projects()[0].name, error=error))
        st.button("Run it on graphstep's libraries", type="primary", on_click=_accept)


def offer_if_needed(place: DeltaGenerator) -> None:
    """For a page that opens no graph of the project. It waits for the worker, so call it last."""
    if len(app_projects()) == 1 or not asker().is_teacher:
        return
    with suppress(GraphstepError):  # Any other is shown where a graph is opened.
        try:
            client(app_projects()[0]).check_libraries()
        except UnsupportedError as error:
            with place:
                offer_fallback(error)


def _accept() -> None:
    replace_libraries()
    workspace(app_projects()[0]).reload(force=True)
