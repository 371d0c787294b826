"""The lab as an element of a Streamlit page."""

from __future__ import annotations

import streamlit as st

from components.browser import component
from components.graph_picker import remember_address
from components.lab import editing, scene  # noqa: F401 (it registers handlers)
from components.lab.actions import perform
from components.lab.composer import Composer
from components.lab.state import Lab, preset
from components.workbench import events
from components.workbench.link import Link
from components.workbench.mount import workbench
from graphstep.errors import GraphstepError
from graphstep.projects.workspaces import workspace

COMPARE = "pages/compare.py"
_KEY = "lab"


def middleware_lab() -> None:
    """Show what the address names, or else what this tab had open, and keep the address current."""
    with st.spinner("Opening the lab…"):
        if "lab-session" not in st.session_state:
            st.session_state["lab-session"] = Lab(Composer(preset())), Link()
        lab, link = st.session_state["lab-session"]
        with link.lock:
            _note_run(lab)
            try:
                # Only a whole rerun follows the address: a quick click may carry an outdated one.
                lab.follow(st.query_params.to_dict())
            except GraphstepError as error:
                lab.error = error
    _live(lab, link)


@st.fragment
def _live(lab: Lab, link: Link) -> None:
    with st.container(key="lab-page", gap=None):
        frame, bench = st.container(), st.container(key="lab-bench")
    with link.lock:
        _note_run(lab)
        for event in link.receive(st.session_state.get(_KEY, {}).get("log")):
            perform(lab, event)
        if lab.compare:
            query, lab.compare = lab.compare, None
            st.switch_page(COMPARE, query_params=query)
        # The diagram goes first, so that it waits neither for the checks nor for the address.
        if lab.view == "run":
            with bench:
                _workbench(lab)
        data = scene.scene(lab, link, st.context.url or "")
        with frame:
            component("lab.js", key=_KEY, data=data, reports="log")
        _set_address(lab)
        if lab.bench_events:  # the workbench was drawn before they were carried out
            lab.bench_events = []
            st.rerun()


def _set_address(lab: Lab) -> None:
    if st.query_params.to_dict() != lab.address:
        st.query_params.from_dict(lab.address)
    remember_address()


def _workbench(lab: Lab) -> None:
    if st.query_params.get("run", "") != lab.run_id:  # that is where the workbench looks for it
        _set_address(lab)
    session = workbench(
        workspace(lab.subject.project),
        lab.graph,
        key="lab-workbench",
        height="var(--gs-lab-height)",
        marks=lab.marks,
        keep=lab.continues,
    )
    lab.continues, lab.run_id = True, session.run_id
    for event in lab.bench_events:
        events.perform(session, event)
    st.session_state["lab-bench-seen"] = session


def _note_run(lab: Lab) -> None:
    """The workbench starts runs without us, in reruns of its own."""
    if session := st.session_state.pop("lab-bench-seen", None):
        lab.run_id = session.run_id
