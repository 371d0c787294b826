"""The workbench as an element of a Streamlit page."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import streamlit as st

from components import model_picker, reloading
from components.browser import component
from components.model_label import note_open_graphs
from components.screen.link import Link
from components.screen.mount import is_address_new, leave_for, log_of
from components.workbench import actions, direct, inspector  # noqa: F401 (for its handlers)
from components.workbench.bookmarks import bookmarks_in, bookmarks_of, read_bookmarks
from components.workbench.events import Event, perform
from components.workbench.marks import Mark
from components.workbench.session import Session
from graphstep import views
from graphstep.errors import NotFoundError
from graphstep.worker.api import Workspace

WHOLE_PAGE = "var(--gs-page-height)"
inspector.all_tabs()  # importing them registers theirs


def workbench(
    workspace: Workspace,
    graph: views.GraphView,
    *,
    key: str = "workbench",
    run: str | None = None,
    height: str = WHOLE_PAGE,
    marks: Sequence[Mark] = (),
    keep: bool = False,
    tab: str | None = None,
    at: int | None = None,
    lab_link: str = "",
    bookmarks: Mapping[str, str] | None = None,
    moved: Callable[[], None] = lambda: None,
    foresee: direct.Foresee = lambda _: None,
) -> Session:
    """Show a graph, with that run or else the address's, and keep `run` in the address current.

    `height` is a CSS length. With `keep`, what was typed and the breakpoints outlast a change of
    `graph`. `tab` brings that tab into view, and `at` the snapshot of that index, in place of
    the address's `step`. `lab_link` leads to this graph on the Middleware page. `moved` is called
    whenever the address may have changed. The address also keeps the tabs' bookmarks, and
    `bookmarks` are read in place of those. `foresee` gives the graph that an event of the page
    would lead to. A page has at most one workbench.
    """
    linked: direct.LinkedSession | None = st.session_state.get(f"{key}-session")
    is_new = is_address_new(key)
    if linked is None or linked.session.workspace is not workspace or linked.session.graph != graph:
        session = Session(workspace, graph)
        # After a reload, the same graph may have another shape.
        if linked and (keep or linked.session.graph.card.id == graph.card.id):
            session.take_over(linked.session)
        is_new = True
        st.session_state[f"{key}-replaced"] = linked  # a request for it may be on its way
        link = Link(linked.link if linked else None)
        linked = st.session_state[f"{key}-session"] = direct.LinkedSession(session, link)
    with linked.link.lock:
        linked.session.marks, linked.session.model = marks, model_picker.chosen()
        linked.session.lab_link, linked.foresee = lab_link, foresee
        linked.session.note_revision(reloading.revision())
        if run is None:
            run = st.query_params.get("run", "") if is_new else linked.session.run_id
        perform(linked.session, Event("open", run))
        linked.session.tab = tab or linked.session.tab
        if at is not None:
            linked.session.look_at(at)
        elif is_new and linked.session.run:
            _look_at_place(linked.session, st.query_params.get("step"))
        if bookmarks is not None or is_new:
            read_bookmarks(linked.session, st.query_params if bookmarks is None else bookmarks)
    live(linked, key, height, moved, bookmarks=True)
    return linked.session


def _write_bookmarks(session: Session) -> None:
    old, new = bookmarks_in(st.query_params), bookmarks_of(session)
    for name in old.keys() - new.keys():
        del st.query_params[name]
    for name, text in new.items() - old.items():
        st.query_params[name] = text


def _look_at_place(session: Session, name: str | None) -> None:
    if name is None:
        return
    try:
        session.look_at(session.places.index(name), session.places.step(name))
    except NotFoundError as error:
        session.errors["run"] = error


@st.fragment
def live(
    linked: direct.LinkedSession,
    key: str,
    height: str,
    moved: Callable[[], None] = lambda: None,
    *,
    bookmarks: bool = False,
) -> None:
    session = linked.session
    with linked.link.lock:
        # The diagram goes first, so that it does not wait for the inspector's questions.
        stage = linked.stage(log_of(key))
        # A job may open another run, and only a rerun can put that in the address.
        stage["direct"] = {"url": direct.url(), "actions": () if session.job else linked.actions}
        component(
            "workbench.js", key=key, data={"key": key, "height": height} | stage, reports="log"
        )
        component("workbench.js", key=f"{key}-panels", data={"key": key} | linked.panels())
    if session.run_id != st.query_params.get("run", ""):
        st.query_params.pop("step", None)
        if session.run:
            st.query_params["run"] = session.run_id
        else:
            del st.query_params["run"]
    if bookmarks and not session.job:  # A job may be halfway through a change.
        _write_bookmarks(session)
    moved()
    if session.run and session.run.card.graph != session.graph.card.id:  # Start left faults out.
        st.query_params["graph"] = session.run.card.graph
        st.rerun()
    destination, session.leaves_for = session.leaves_for, None
    leave_for(destination)
    note_open_graphs(session.workspace, [session.graph.card.id], session.run_id)
