"""The switch for presenter view. It only restyles the page, so the browser keeps it by itself."""

from __future__ import annotations

import streamlit as st

from components import server

_LOADER = (server.WEB / "loader.js").read_text(encoding="utf-8")


def switch() -> None:
    component = st.components.v2.component("graphstep_presenter", js=_LOADER, isolate_styles=False)
    data = {"web": server.web_url(), "script": "presenter.js"}
    component(key="presenter", data=[data], width="content")
