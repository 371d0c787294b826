"""The workbench as an element of a Streamlit page."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, cast

import streamlit as st

from components import server
from components.graph_picker import remember_address
from components.workbench import actions, inspector, scene  # noqa: F401 (it registers handlers)
from components.workbench.events import Event, perform
from components.workbench.link import Link
from components.workbench.marks import Mark
from components.workbench.session import Session
from graphstep import views
from graphstep.projects.api import Workspace

_LOADER = (server.WEB / "loader.js").read_text(encoding="utf-8")
_component = st.components.v2.component("graphstep_workbench", js=_LOADER, isolate_styles=False)
inspector.all_tabs()  # and so do they


def workbench(
    workspace: Workspace,
    graph: views.GraphView,
    *,
    key: str = "workbench",
    height: str = "calc(100dvh - 4.75rem)",
    layout: Literal["beside", "stacked"] = "beside",
    marks: Sequence[Mark] = (),
) -> Session:
    """Show a graph, with the run that the address names in `run`, and keep that name current.

    `height` is a CSS length, and `layout` says where the inspector goes. A page has at most one.
    """
    session, link = st.session_state.get(f"{key}-session", (None, None))
    if session is None or session.workspace is not workspace or session.graph != graph:
        session, link = st.session_state[f"{key}-session"] = Session(workspace, graph), Link()
    with link.lock:
        session.marks = marks
        # Only a whole rerun follows the address: a quick click may carry an outdated one.
        perform(session, Event("open", st.query_params.get("run")))
    _live(session, link, key, {"height": height, "layout": layout})
    return cast(Session, session)


@st.fragment
def _live(session: Session, link: Link, key: str, frame: dict[str, str]) -> None:
    common = {"key": key, "web": server.web_url(), "styles": server.styles()}
    with link.lock:
        for event in link.receive(st.session_state.get(key, {}).get("log")):
            perform(session, event)
        # The diagram goes first, so that it does not wait for the inspector's questions.
        stage = common | frame | scene.stage(session, link)
        # In a list, because Streamlit imports pandas to look for tables in a dict.
        _component(key=key, data=[stage], on_log_change=lambda: None)
        _component(key=f"{key}-panels", data=[common | scene.panels(session, link)])
    if session.run_id != st.query_params.get("run", ""):
        if session.run:
            st.query_params["run"] = session.run_id
        else:
            del st.query_params["run"]
    remember_address()
