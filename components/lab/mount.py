"""The lab as an element of a Streamlit page."""

from __future__ import annotations

from contextlib import suppress

import streamlit as st

from components.browser import component
from components.graph_picker import last_address, project_of
from components.lab import editing, scene  # noqa: F401 (it registers handlers)
from components.lab.actions import perform
from components.lab.adjuster import Adjuster
from components.lab.composer import Composer
from components.lab.state import Lab, preset
from components.mounting import keep_address, leave_if_asked, log_of, opened, url_of
from components.workbench import events
from components.workbench.link import Link
from components.workbench.mount import workbench
from graphstep.errors import GraphstepError
from graphstep.projects.workspaces import workspace

_KEY = "lab"


def middleware_lab() -> None:
    """Show what the address names, or else what this tab had open, and keep the address current."""
    with st.spinner("Opening the lab…"):
        lab, link = opened(_KEY, _first_lab)
    _live(lab, link)


def _first_lab() -> Lab:
    """On the user's own agent if they come from debugging it, or else on a preset."""
    query = last_address()
    if query and not st.query_params and (project := project_of(query)).key != "gallery":
        with suppress(GraphstepError):
            own = Adjuster(project, project.card(query["graph"]).id)
            if own.reading.agent and own.reading.agent.layers:
                return Lab(own)
    return Lab(Composer(preset()))


@st.fragment
def _live(lab: Lab, link: Link) -> None:
    with st.container(key="lab-page", gap=None):
        frame, bench = st.container(), st.container(key="lab-bench")
    with link.lock:
        lab.note_run()
        for event in link.receive(log_of(_KEY)):
            perform(lab, event)
        leave_if_asked(lab)
        # The diagram goes first, so that it waits neither for the checks nor for the address.
        if lab.view == "run":
            with bench:
                _workbench(lab)
        data = scene.scene(lab, link, url_of("middleware"))
        with frame:
            component("lab.js", key=_KEY, data=data, reports="log")
        keep_address(lab.address)
        if lab.bench_events:  # the workbench was drawn before they were carried out
            lab.bench_events = []
            st.rerun()


def _follow_bench(lab: Lab) -> None:
    if lab.follow_bench():
        st.rerun()


def _workbench(lab: Lab) -> None:
    session = workbench(
        workspace(lab.subject.project),
        lab.graph,
        key="lab-workbench",
        run=lab.run_id,
        height="var(--gs-lab-height)",
        marks=lab.marks,
        keep=lab.continues,
        moved=lambda: _follow_bench(lab),
    )
    lab.continues, lab.bench = True, session
    for event in lab.bench_events:
        events.perform(session, event)
