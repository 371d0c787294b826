"""The lab as an element of a Streamlit page."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

import streamlit as st

from components.graph_picker import last_address, project_of
from components.lab import editing, scene
from components.lab.actions import perform
from components.lab.adjuster import Adjuster
from components.lab.composer import Composer
from components.lab.state import Lab, preset
from components.screen.mount import Page
from components.workbench import events
from components.workbench.embedding import StartsWith
from components.workbench.mount import workbench
from graphstep.errors import GraphstepError
from graphstep.worker.workspaces import workspace


def middleware_lab() -> None:
    page = Page("lab", perform, scene.scene, layout=_layout, before_events=Lab.note_run)
    page.show(_first_lab, "Opening the lab…")


def _first_lab() -> Lab:
    """A lab with the user's own agent if they come from debugging it, or else with a preset."""
    query = last_address()
    came_bare = "graph" in query and not st.query_params
    if came_bare and (project := project_of(query)).key != "gallery":
        with suppress(GraphstepError):
            own = Adjuster(project, project.card(query["graph"]).id)
            if own.reading.agent and own.reading.agent.layers:
                return Lab(own)
    return Lab(Composer(preset()))


def _layout(lab: Lab, show_scene: Callable[[], None]) -> None:
    with st.container(key="lab-page", gap=None):
        frame, bench = st.container(), st.container(key="lab-bench")
    # The diagram goes first, so that it waits neither for the checks nor for the address.
    if lab.view == "run":
        with bench:
            _workbench(lab)
    with frame:
        show_scene()
    if lab.bench_events:  # the workbench was drawn before they were carried out
        lab.bench_events = []
        st.rerun()


def _follow_bench(lab: Lab) -> None:
    if lab.note_bench() | lab.follow_bench():
        st.rerun()


def _workbench(lab: Lab) -> None:
    session = workbench(
        workspace(lab.subject.project),
        lab.graph,
        key=scene.BENCH,
        run=lab.run_id,
        height="var(--gs-lab-height)",
        marks=lab.marks,
        keep=lab.continues,
        tab=lab.bench_tab,
        bookmarks=lab.take_bookmarks(),
        moved=lambda: _follow_bench(lab),
        foresee=lambda event: editing.graph_after(lab, event),
    )
    lab.continues, lab.bench, lab.bench_tab = True, session, None
    may_differ = lab.composer or lab.subject.faults
    session.kept(StartsWith).graph_id = lab.subject.running_id if may_differ else ""
    lab.note_bench()
    for event in lab.bench_events:
        events.perform(session, event)
