"""The list of stored runs, a page at a time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import streamlit as st

from components.chrome import refusals_shown
from components.graph_picker import DEBUGGER, address
from components.markup import render
from graphstep import views
from graphstep.projects.project import Project
from graphstep.projects.workspaces import app_projects, workspace

_RUNS_A_PAGE = 15


@dataclass(frozen=True)
class StoredRun:
    project: Project
    card: views.RunCard


def stored_runs() -> list[StoredRun]:
    """The runs of every project, most recently used first."""
    runs = []
    for project in app_projects():
        with refusals_shown():
            runs += [StoredRun(project, card) for card in workspace(project).runs()]
    return sorted(runs, key=lambda run: -run.card.updated)


def run_list(runs: Sequence[StoredRun]) -> None:
    if not runs:
        st.html(render("empty", text="No run has all of those words. Try fewer."))
        return
    rows = st.container(key="runs", gap=None)
    pages = math.ceil(len(runs) / _RUNS_A_PAGE)
    page = st.pagination(pages, key=f"runs-page-of-{pages}") if pages > 1 else 1
    with rows:
        for run in runs[(page - 1) * _RUNS_A_PAGE : page * _RUNS_A_PAGE]:
            _row(run)


def _row(run: StoredRun) -> None:
    card = run.card
    with st.container(key=f"run-{card.id}", horizontal=True, vertical_alignment="center"):
        st.html(render("run", card=card))
        if st.button("Open", key=f"open-{card.id}", type="primary"):
            query = address(run.project, card.graph) | {"run": card.id}
            st.switch_page(DEBUGGER, query_params=query)
        if st.button("Rename", key=f"rename-{card.id}"):
            _rename(run)
        if st.button("Delete", key=f"delete-{card.id}"):
            _delete(run)


@st.dialog("Rename this run")
def _rename(run: StoredRun) -> None:
    with st.form("rename", border=False):
        title = st.text_input("Title", run.card.title)
        if st.form_submit_button("Save", type="primary"):
            with refusals_shown():
                workspace(run.project).rename(run.card.id, title)
                st.rerun()


@st.dialog("Delete this run?")
def _delete(run: StoredRun) -> None:
    st.html(render("delete", card=run.card))
    with st.container(horizontal=True):
        if st.button("Delete for good", type="primary"):
            with refusals_shown():
                workspace(run.project).delete(run.card.id)
                st.rerun()
        if st.button("Keep it"):
            st.rerun()
