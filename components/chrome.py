"""What every page has: its title and logo, and one way to show an error."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from components.fallback import offer_fallback
from components.markup import render
from components.visitor import asker
from graphstep.common.secrets import Secrets
from graphstep.errors import GraphstepError, UnsupportedError
from graphstep.worker.workspaces import app_projects


def set_up() -> None:
    st.set_page_config(
        page_title="graphstep",
        layout="wide",
        # With no item of ours, the minimal toolbar drops its menu, and the choice of theme too.
        menu_items={"About": "graphstep: a playground and step debugger for LangGraph."},
    )
    # top.css draws ours in its place: for any picture, Streamlit would import NumPy and Pillow.
    st.logo(":material/home:", size="large")


@contextmanager
def refusals_shown() -> Iterator[None]:
    """Show an error that the user can mend, and keep it out of the server's log."""
    try:
        yield
    except GraphstepError as error:
        show_error(error)


def show_error(error: Exception) -> bool:
    """Show an error in words, with its traceback one click away for all but visitors.

    True means "handled".
    """
    if isinstance(error, UnsupportedError) and asker().is_teacher:
        offer_fallback(error)
        return True
    if isinstance(error, GraphstepError):
        message, details = str(error), error.details
    else:
        message = "graphstep hit an error of its own. Your runs are stored; reload the page."
        details = Secrets.of_process().scrub("".join(traceback.format_exception(error)))
    if not asker().is_teacher:
        from graphstep.features.workshop.workspace import app_hider

        message, details = app_hider(app_projects()[0]).text(message), ""
    st.html(render("error", message=message, details=details))
    return True
