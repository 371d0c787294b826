"""The builder as an element of a Streamlit page."""

from __future__ import annotations

import streamlit as st

from components.browser import component
from components.builder.actions import perform
from components.builder.scene import scene
from components.builder.state import Builder, home, latest
from components.workbench.link import Link
from components.workbench.mount import workbench
from graphstep.errors import GraphstepError

_KEY = "builder"


def graph_builder() -> None:
    """Show what the address names, or else what this tab had open, and keep the address current."""
    with st.spinner("Opening the builder…"):
        if "builder-session" not in st.session_state:
            st.session_state["builder-session"] = Builder(latest()), Link()
        builder, link = st.session_state["builder-session"]
        with link.lock:
            _note_run(builder)
            try:
                # Only a whole rerun follows the address: a quick click may carry an outdated one.
                builder.follow(st.query_params.to_dict())
            except GraphstepError as error:
                builder.error = error
    _live(builder, link)


@st.fragment
def _live(builder: Builder, link: Link) -> None:
    with st.container(key="lab-page", gap=None):  # It is laid out as the lab is.
        frame, bench = st.container(), st.container(key="builder-bench")
    with link.lock:
        _note_run(builder)
        for event in link.receive(st.session_state.get(_KEY, {}).get("log")):
            perform(builder, event)
        with frame:
            data = scene(builder, link, st.context.url or "")
            component("builder.js", key=_KEY, data=data, reports="log")
        if st.query_params.to_dict() != builder.address:
            st.query_params.from_dict(builder.address)
        if builder.view == "run" and builder.graph:
            with bench:
                st.session_state["builder-bench-seen"] = workbench(
                    home(),
                    builder.graph,
                    key="builder-workbench",
                    height="var(--gs-lab-height)",
                    keep=builder.keeps_input,
                )


def _note_run(builder: Builder) -> None:
    """The workbench starts runs without us, in reruns of its own."""
    if session := st.session_state.pop("builder-bench-seen", None):
        builder.run_id = session.run_id
