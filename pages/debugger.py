"""One graph in the workbench."""

from urllib.parse import urlencode

import streamlit as st

from components.graph_picker import graph_picker, remember_address, return_to_last_address
from components.lesson_detour import offer_next_lesson
from components.outside_run import outside_graph, unloadable_run
from components.workbench.mount import workbench
from graphstep.errors import LoadError
from graphstep.worker.api import Workspace
from graphstep.worker.workspaces import outside_run, workspace

return_to_last_address()
graphs: Workspace
run_id = st.query_params.get("run", "")
if outside := outside_run(run_id) or unloadable_run(run_id):
    graphs, graph, lab_link = outside[1], outside_graph(*outside), ""
else:
    choice = graph_picker()
    lab_link = f"middleware?{urlencode(choice.address)}"
    try:
        with st.spinner("Loading the graph…"):
            graphs = workspace(choice.project)
            graph = graphs.graph(choice.card.id)
    except LoadError:
        if st.query_params.get("tab") == "lesson":
            offer_next_lesson(choice.project, choice.card.id)
        raise
tab, at = (st.query_params.get(name, "") for name in ("tab", "at"))
workbench(
    graphs,
    graph,
    tab=tab,
    at=int(at[:9]) if at.isdecimal() else None,
    lab_link=lab_link,
    moved=remember_address,
)
# Only now that they have had their effect: a rerun may be cut short by the next.
for name in ("tab", "at"):
    st.query_params.pop(name, None)
