"""The right end of the top bar, on every page."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from components import frozen, model_label, model_picker, reloading, watching
from components.browser import component
from components.chrome import refusals_shown


@contextmanager
def around_page() -> Iterator[None]:
    """What the bar says of the page's graph is drawn once the page has opened that."""
    label = model_label.begin_page()
    with st.container(key="top-bar", horizontal=True, vertical_alignment="center", width="content"):
        reloading.follow()
        after_page = st.container(horizontal=True, width="content")
        # Presenter view only restyles the page, so the browser keeps its switch by itself.
        component("presenter.js", key="presenter", width="content")
    with refusals_shown():
        yield
    with after_page:
        watching.follow()
        model_picker.show(label)
        frozen.offer_stop(label.run_id)
