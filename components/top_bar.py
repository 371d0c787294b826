"""The right end of the top bar, on every page."""

from __future__ import annotations

import streamlit as st

from components import model_picker, presenter, reloading


def show() -> None:
    with st.container(key="top-bar", horizontal=True, vertical_alignment="center", width="content"):
        reloading.follow()
        model_picker.show()
        presenter.switch()
