"""The list of stored runs, a page at a time."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import streamlit as st

from components.chrome import refusals_shown
from components.graph_picker import COMPARE, DEBUGGER, address, graph_name, project_of
from components.markup import render
from components.visitor import limits
from graphstep import views
from graphstep.common.phrases import size
from graphstep.project.project import Project
from graphstep.project.run_files.records import (
    RUN_FILE_LIMIT,
    RUN_FILE_SUFFIX,
    check_unpacked,
    graph_in,
)
from graphstep.worker.travel.api import Travel
from graphstep.worker.workspaces import app_projects, workspace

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
    nested = _nested(runs)
    pages = math.ceil(len(runs) / _RUNS_A_PAGE)
    page = st.pagination(pages, key=f"runs-page-of-{pages}") if pages > 1 else 1
    with rows:
        for run, depth in nested[(page - 1) * _RUNS_A_PAGE : page * _RUNS_A_PAGE]:
            _row(run, depth)


def _nested(runs: Sequence[StoredRun]) -> list[tuple[StoredRun, int]]:
    """Each fork under its source, with its depth. A family is where its latest member was."""
    by_id = {run.card.id: run for run in runs}
    children: defaultdict[str | None, dict[str, StoredRun]] = defaultdict(dict)
    for run in runs:
        member: StoredRun | None = run
        while member:
            source = by_id.get(member.card.parent or "")
            siblings = children[source.card.id if source else None]
            if member.card.id in siblings:
                break
            siblings[member.card.id], member = member, source
    nested: list[tuple[StoredRun, int]] = []
    pending = [(run, 0) for run in reversed(children[None].values())]
    while pending:
        nested.append(pending.pop())
        run, depth = nested[-1]
        pending += [(fork, depth + 1) for fork in reversed(children[run.card.id].values())]
    return nested


def _row(run: StoredRun, depth: int) -> None:
    card = run.card
    with st.container(key=f"run-{card.id}", horizontal=True, vertical_alignment="center"):
        st.html(render("run", card=card, depth=depth, graph=graph_name(card.graph)))
        if st.button("Open", key=f"open-{card.id}", type="primary"):
            _open(run)
        if st.button("Compare", key=f"compare-{card.id}", type="tertiary"):
            st.switch_page(COMPARE, query_params={"b" if card.parent else "a": card.id})
        if st.button("Download", key=f"download-{card.id}", type="tertiary"):
            _download(run)
        if st.button("Rename", key=f"rename-{card.id}", type="tertiary"):
            _rename(run)
        if st.button("Delete", key=f"delete-{card.id}", type="tertiary"):
            _delete(run)


def _open(run: StoredRun) -> None:
    query = address(run.project, run.card.graph) | {"run": run.card.id}
    st.switch_page(DEBUGGER, query_params=query)


@st.dialog("Open a run file")
def open_run_file() -> None:
    st.caption("It holds data only: opening it runs no code. Its runs are added to yours.")
    limit = own.upload_mb if (own := limits()) else RUN_FILE_LIMIT // 10**6
    if file := st.file_uploader(f"A {RUN_FILE_SUFFIX} file", max_upload_size=limit):
        with refusals_shown(), st.spinner("Reading the file…"):
            content = file.getvalue()
            if own:
                check_unpacked(content, own.unpacked_bytes)
            project = project_of({"graph": graph_in(content)})
            _open(StoredRun(project, workspace(project).service(Travel).import_run(content)))


@st.dialog("Download this run")
def _download(run: StoredRun) -> None:
    st.caption("One file with its forks, states and model calls. Read them before you share it.")
    with refusals_shown():
        with st.spinner("Packing the run…"):
            file = workspace(run.project).service(Travel).export_run(run.card.id)
        label = f"Save the file ({size(len(file.content))})"
        st.download_button(label, file.content, file.name, type="primary", on_click="ignore")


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
