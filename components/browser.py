"""A script of `web/` as an element of a Streamlit page."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import streamlit as st

from components.server import WEB

_LOADER = (WEB / "loader.js").read_text(encoding="utf-8")


def component(
    script: str,
    *,
    key: str,
    data: Mapping[str, object] | None = None,
    reports: str | None = None,
    width: Literal["stretch", "content"] = "stretch",
) -> None:
    """Have the browser call the script's `show` with `data`, now and at each rerun.

    The script reruns the page by setting the value `reports`, which is then in
    `st.session_state[key]`.
    """
    mount = st.components.v2.component("graphstep", js=_LOADER, isolate_styles=False)
    callbacks: dict[str, Any] = {f"on_{reports}_change": lambda: None} if reports else {}
    # A list, because Streamlit imports pandas to look for tables in a dict.
    mount(key=key, data=[script, data], width=width, **callbacks)
