"""The offer to run a project on graphstep's libraries, where its own cannot be stepped."""

from __future__ import annotations

from contextlib import suppress

import streamlit as st
from streamlit.errors import StreamlitDuplicateElementKey

from graphstep.project.interpreter import replace_libraries
from graphstep.worker.workspaces import app_projects, workspace


def offer_fallback() -> None:
    """Show the offer, unless this page has it already."""
    with suppress(StreamlitDuplicateElementKey):
        st.button(
            "Run it on graphstep's libraries", key="fallback", type="primary", on_click=_accept
        )
        st.caption(
            "graphstep's LangGraph and LangChain then stand in for the project's, so a run may"
            " differ from a real one. Each such run says so. Nothing is installed or changed."
        )


def _accept() -> None:
    replace_libraries()
    workspace(app_projects()[0]).reload(force=True)
