"""The offer to run a project on graphstep's libraries, where its own cannot be stepped."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import platformdirs
import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.errors import StreamlitDuplicateElementKey

from components.markup import render
from components.visitor import asker
from graphstep.errors import GraphstepError, UnsupportedError
from graphstep.project.interpreter import are_libraries_replaced, replace_libraries
from graphstep.worker.workspaces import app_projects, client, workspace


def offer_fallback(error: UnsupportedError) -> None:
    """Say why, and make the offer, unless this page has done so already or it was taken before."""
    if os.path.exists(_note(error)) and not are_libraries_replaced():
        _accept(error)
        st.rerun()
    with (
        suppress(StreamlitDuplicateElementKey),
        st.container(key="fallback", horizontal=True, vertical_alignment="center", gap="medium"),
    ):
        st.html(render("fallback", project=app_projects()[0].name, error=error))
        st.button(
            "Run it on graphstep's libraries", type="primary", on_click=_accept, args=(error,)
        )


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


def _note(error: UnsupportedError) -> Path:
    """The file that says the offer was taken. It is for one project, and for one reason."""
    offer = repr((app_projects()[0].key, str(error)))
    digest = hashlib.sha256(offer.encode()).hexdigest()
    return platformdirs.user_data_path("graphstep") / "on-our-libraries" / digest


def _accept(error: UnsupportedError) -> None:
    with suppress(OSError):  # Then it lasts until the app ends.
        _note(error).parent.mkdir(parents=True, exist_ok=True)
        _note(error).touch()
    replace_libraries()
    workspace(app_projects()[0]).reload(force=True)
