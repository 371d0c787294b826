"""The teacher's screen for the projector: how to join, and how far the room has come."""

from __future__ import annotations

import segno
import streamlit as st

from components.chrome import refusals_shown
from components.graph_picker import DEBUGGER, address, graph_name
from components.markup import literal, render
from components.room.pulse import on_show
from graphstep.features.workshop.api import Teaching
from graphstep.features.workshop.keys import keys
from graphstep.features.workshop.settings import Workshop
from graphstep.worker.workspaces import app_projects, workspace

_PAGES = {"The gallery": "", "The run that I show": "follow"}
_COUNTING_SECONDS = 2


def invitation(workshop: Workshop) -> None:
    poster = st.container()
    with st.container(horizontal=True, vertical_alignment="center", key="lectern"):
        st.caption("The link leads to", width="content")
        goal = st.segmented_control(
            "The link leads to",
            list(_PAGES),
            default=next(iter(_PAGES)),
            required=True,
            label_visibility="collapsed",
        )
        st.space("stretch")
        with st.container(width="content"):
            _calls(workshop)
        _on_show()
    page = f"{workshop.url}/{_PAGES[goal]}"
    link = keys().join_link(page)
    picture = segno.make(link, micro=False).svg_data_uri(light="#fff", border=3, omitsize=True)
    place = page.removeprefix("http://").removesuffix("/")
    poster.html(render("room/invitation", link=link, place=place, code=keys().code, qr=picture))


@st.fragment(run_every=_COUNTING_SECONDS)
def headcounts() -> None:
    with refusals_shown():
        counts = [count for teaching in _of_each_project() for count in teaching.headcounts()]
        st.html(render("room/headcounts", counts=counts))
        if counts:
            with st.popover("Reset the counts", type="tertiary"):
                st.button("Forget everyone's progress", on_click=_forget)


@st.fragment(run_every=_COUNTING_SECONDS)
def _calls(workshop: Workshop) -> None:
    with refusals_shown():
        made = workspace(app_projects()[0]).service(Teaching).calls_made()
        if made or workshop.lent:
            st.html(render("room/calls", made=made, most=workshop.limits.room_model_calls))


def _on_show() -> None:
    if (found := on_show()) is None:
        st.caption("To show a run, press **Show to the room** on its diagram.", width="content")
        return
    project, card = found[0], found[1].card
    query = {**address(project, card.graph), "run": card.id}
    label = f"The room follows **{literal(graph_name(card.graph))}** →"
    st.page_link(DEBUGGER, label=label, query_params=query)
    st.button("Stop showing", on_click=workspace(project).service(Teaching).show, args=[None])


def _of_each_project() -> list[Teaching]:
    return [workspace(project).service(Teaching) for project in app_projects()]


def _forget() -> None:
    for teaching in _of_each_project():
        teaching.forget_headcounts()
