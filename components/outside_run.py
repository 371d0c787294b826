"""The Debugger page for a run of a watched program or of the Python API."""

from __future__ import annotations

import streamlit as st

from components.chrome import refusals_shown
from components.markup import render
from graphstep import views
from graphstep.worker.programs.origins import Origin
from graphstep.worker.programs.routing import OutsideWorkspace


def outside_graph(card: views.RunCard, workspace: OutsideWorkspace) -> views.GraphView:
    """The graph of such a run. In the picker's place, show its name or the way to load it."""
    graph_id = workspace.graph_id_of(card.id)
    with st.spinner("Loading the graph…"):
        problem = workspace.reload().problem
        graph = workspace.graph(graph_id)
    st.query_params.pop("graph", None)
    st.query_params.pop("project", None)
    origin = None if graph.can_run else workspace.origin(graph_id)
    with st.container(key="graph-picker", width=230):
        if origin is None:
            st.html(render("watching/graph", graph=graph, problem=problem))
        elif st.button("Load the graph to go on", icon=":material/play_circle:", width="stretch"):
            _offer_to_load(workspace, graph_id, origin)
    return graph


@st.dialog("Load this graph?")
def _offer_to_load(workspace: OutsideWorkspace, graph_id: str, origin: Origin) -> None:
    # The place comes from the database, so the user must see it before anything runs.
    st.html(render("watching/origin", origin=origin))
    if st.button("Load it", type="primary"):
        with refusals_shown():
            with st.spinner("Importing the file…"):
                workspace.load(graph_id, origin)
            st.rerun()
