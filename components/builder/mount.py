"""The builder as an element of a Streamlit page."""

from __future__ import annotations

from collections.abc import Callable

import streamlit as st

from components.builder.actions import perform
from components.builder.scene import scene
from components.builder.state import Builder, home, latest
from components.screen.mount import Page
from components.workbench.mount import workbench


def graph_builder() -> None:
    page = Page("builder", perform, scene, layout=_layout, before_events=Builder.note_run)
    page.show(lambda: Builder(latest()), "Opening the builder…")


def _layout(builder: Builder, show_scene: Callable[[], None]) -> None:
    with st.container(key="lab-page", gap=None):  # It is laid out as the lab is.
        frame, bench = st.container(), st.container(key="builder-bench")
    with frame:
        show_scene()
    if builder.view == "run" and builder.graph:
        with bench:
            builder.bench = workbench(
                home(),
                builder.graph,
                key="builder-workbench",
                run=builder.run_id,
                height="var(--gs-lab-height)",
                keep=builder.keeps_input,
                bookmarks=builder.take_bookmarks(),
            )
