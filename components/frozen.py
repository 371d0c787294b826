"""Stop, on any page, for a node that lets nothing else in its worker run."""

from __future__ import annotations

import streamlit as st

from components.chrome import refusals_shown
from components.markup import render
from graphstep.worker.workspaces import frozen_clients


def offer_stop(run_in_view: str) -> None:
    """The workbench has a Stop of its own, for the run that it shows."""
    for client in frozen_clients():
        if client.busy_runs() != [run_in_view]:
            with st.container(key="frozen", horizontal=True, vertical_alignment="center"):
                st.html(render("frozen", project=client.project))
                if st.button("Stop", type="primary", icon=":material/stop:"):
                    with refusals_shown():
                        client.unfreeze()
                        st.rerun()
            return
