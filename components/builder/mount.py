"""The builder as an element of a Streamlit page."""

from __future__ import annotations

import streamlit as st

from components.browser import component
from components.builder.actions import perform
from components.builder.scene import scene
from components.builder.state import Builder, home, latest
from components.mounting import keep_address, log_of, opened, url_of
from components.workbench.link import Link
from components.workbench.mount import workbench

_KEY = "builder"


def graph_builder() -> None:
    """Show what the address names, or else what this tab had open, and keep the address current."""
    with st.spinner("Opening the builder…"):
        builder, link = opened(_KEY, lambda: Builder(latest()))
    _live(builder, link)


@st.fragment
def _live(builder: Builder, link: Link) -> None:
    with st.container(key="lab-page", gap=None):  # It is laid out as the lab is.
        frame, bench = st.container(), st.container(key="builder-bench")
    with link.lock:
        builder.note_run()
        for event in link.receive(log_of(_KEY)):
            perform(builder, event)
        with frame:
            data = scene(builder, link, url_of("builder"))
            component("builder.js", key=_KEY, data=data, reports="log")
        keep_address(builder.address)
        if builder.view == "run" and builder.graph:
            with bench:
                builder.bench = workbench(
                    home(),
                    builder.graph,
                    key="builder-workbench",
                    run=builder.run_id,
                    height="var(--gs-lab-height)",
                    keep=builder.keeps_input,
                )
