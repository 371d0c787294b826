"""The Debugger page for a run of a watched program, or of any graph that is not at hand."""

from __future__ import annotations

import streamlit as st

from components.chrome import show_error
from components.markup import render
from graphstep import views
from graphstep.errors import GraphstepError, LoadError, NotFoundError, UnsupportedError, WorkerError
from graphstep.worker.freezing import FrozenError
from graphstep.worker.programs.api import OutsideProject
from graphstep.worker.programs.origins import Origin
from graphstep.worker.programs.routing import OutsideWorkspace
from graphstep.worker.workspaces import outside_workspace, project_of_run, stored_run
from graphstep.worker.workspaces import workspace as workspace_of

_FAILURE = "graph-not-loaded"


def unloadable_run(run_id: str) -> tuple[views.RunCard, OutsideWorkspace] | None:
    """A run of one of the app's projects whose graph does not load, to be read without it."""
    if (card := stored_run(run_id)) is None:
        return None
    try:
        with st.spinner("Loading the graph…"):
            workspace_of(project_of_run(card)).graph(card.graph)
    except FrozenError:
        return None
    except (LoadError, NotFoundError, WorkerError) as error:
        if isinstance(error, UnsupportedError):
            show_error(error)
        else:
            st.html(render("watching/unloadable", error=error))
        return card, outside_workspace(OutsideProject.of(card.project))
    return None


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
        else:
            _offer_to_load(workspace, graph_id, origin)
    return graph


def _offer_to_load(workspace: OutsideWorkspace, graph_id: str, origin: Origin) -> None:
    """The place comes from the database, so the user must see it before anything runs."""

    # A callback, because the news of another program may cut a rerun short.
    def load() -> None:
        try:
            workspace.load(graph_id, origin)
        except GraphstepError as error:
            st.session_state[_FAILURE] = error

    with st.popover("Load the graph to go on", width="stretch"):
        st.html(render("watching/origin", origin=origin))
        st.button("Load it", type="primary", on_click=load)
        if error := st.session_state.pop(_FAILURE, None):
            st.html(render("error", message=str(error), details=error.details))
