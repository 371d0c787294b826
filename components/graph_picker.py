"""Which graph the address names, and the box for picking another."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath

import streamlit as st

from graphstep import views
from graphstep.project.project import Project
from graphstep.project.schemes import SCHEMES
from graphstep.worker.workspaces import app_projects, project_of_run, stored_run

DEBUGGER = "pages/debugger.py"
COMPARE = "pages/compare.py"
EXPERIMENTS = "pages/experiments.py"
FIRST_TO_TRY = "guarded_agent"


@dataclass(frozen=True)
class Choice:
    """A graph of one of the app's projects."""

    project: Project
    card: views.GraphCard

    @property
    def address(self) -> dict[str, str]:
        return address(self.project, self.card.id)

    @property
    def place(self) -> str:
        """Where it is defined, as `agent.py:graph`."""
        return PurePath(self.project.target(self.card.id)).name


def address(project: Project, graph_id: str) -> dict[str, str]:
    """The query that opens a graph. It names the project only if the id alone would not do."""
    if _owner(graph_id) == project:
        return {"graph": graph_id}
    return {"graph": graph_id, "project": side_of(project)}


def side_of(project: Project) -> str:
    """A project's name in an address."""
    return "gallery" if project.key == "gallery" else "own"


def project_of(query: Mapping[str, str]) -> Project:
    """The project that an `address` means."""
    named = {"own": app_projects()[0], "gallery": app_projects()[-1]}
    return named.get(query.get("project", "")) or _owner(query.get("graph", ""))


def graph_name(graph_id: str) -> str:
    """A short name. The id of a graph that is in no project file spells out how it is made."""
    scheme, _, rest = graph_id.partition(":")
    if scheme == "variant":
        base = rest.rpartition("~")[0]
        return scheme if base.startswith("variant:") else f"{graph_name(base)} (changed)"
    if rest and scheme in SCHEMES:
        title = rest.rpartition("-")[0]  # a stack's or a draft's id ends in a digest
        return f"{title} ({scheme})" if title and scheme in ("stack", "draft") else scheme
    return graph_id


def choices() -> list[Choice]:
    return [Choice(project, card) for project in app_projects() for card in project.cards]


def first_to_try() -> Choice:
    """The user's first graph, or else the one that shows the most in a minute."""
    everything = choices()
    ours = [each for each in everything if each.project.key == "gallery"]
    if len(ours) < len(everything):
        return everything[0]
    return next((each for each in ours if each.card.id == FIRST_TO_TRY), ours[0])


def graph_picker() -> Choice:
    """Show the box, and return the graph in the address. An unknown one raises `NotFoundError`."""
    if "graph" not in st.query_params:
        own = stored_run(st.query_params.get("run", ""))
        query = address(project_of_run(own), own.graph) | {"run": own.id} if own else None
        st.query_params.update(query or first_to_try().address)
    graph_id = st.query_params["graph"]
    project = project_of(st.query_params.to_dict())

    addresses = {_label(each.address): each.address for each in choices()}
    shown = _label(address(project, graph_id))
    st.session_state["graph-picker"] = shown if shown in addresses else None
    st.selectbox(
        "Graph",
        list(addresses),
        index=None if shown not in addresses else 0,
        key="graph-picker",
        on_change=lambda: _go(addresses.get(st.session_state["graph-picker"])),
        placeholder=graph_name(graph_id),
        label_visibility="collapsed",
        width=230,
    )
    # A graph that is made from its id has no card, and only the worker can tell if it exists.
    made = graph_id.startswith(tuple(f"{scheme}:" for scheme in SCHEMES))
    return Choice(project, views.GraphCard(graph_id, graph_id) if made else project.card(graph_id))


def remember_address() -> None:
    """Let the Debugger link of the navigation, which has no query, lead back here."""
    query = st.query_params.to_dict()
    lasting = ("graph", "project", "run")
    st.session_state["last-address"] = {name: query[name] for name in lasting if name in query}


def return_to_last_address() -> None:
    if "graph" not in st.query_params and "run" not in st.query_params and last_address():
        st.query_params.from_dict(last_address())


def last_address() -> dict[str, str]:
    return dict(st.session_state.get("last-address", {}))


def _go(query: dict[str, str] | None) -> None:
    if query:
        st.query_params.from_dict(query)


def _label(query: dict[str, str]) -> str:
    return query["graph"] + (f" ({query['project']})" if "project" in query else "")


def _owner(graph_id: str) -> Project:
    """The first project that has a card of that id, or else the first project."""
    projects = app_projects()
    having = (each for each in projects if any(card.id == graph_id for card in each.cards))
    return next(having, projects[0])
