"""Stored runs with their projects, for the pages that list them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from components.chrome import refusals_shown
from components.graph_picker import address
from graphstep import views
from graphstep.features.experiments.api import is_shelf
from graphstep.features.workshop.visitors import is_visitors
from graphstep.project.project import Project
from graphstep.worker import run_list
from graphstep.worker.workspaces import app_projects, project_of_run

_MOST_OFFERED = 300


@dataclass(frozen=True)
class StoredRun:
    project: Project
    card: views.RunCard

    @property
    def address(self) -> dict[str, str]:
        """The query that opens it on the Debugger page."""
        is_ours = self.project in app_projects()
        return (address(self.project, self.card.graph) if is_ours else {}) | {"run": self.card.id}


def hidden_projects(key: str) -> bool:
    """An experiment lists its own runs, and a workshop's visitors have theirs to themselves."""
    return is_shelf(key) or is_visitors(key)


def stored_run(run_id: str) -> StoredRun:
    card = run_list.listed_run(run_id)
    return StoredRun(project_of_run(card), card)


def stored_runs(wanted: Collection[str]) -> list[StoredRun]:
    """For a picker: the most recently used runs, and those that are wanted with their kin."""
    cards: list[views.RunCard] = []
    with refusals_shown():
        cards = run_list.listed_runs(hidden_projects)
    kin = {*wanted, *(card.parent for card in cards if card.id in wanted and card.parent)}
    return [
        StoredRun(project_of_run(card), card)
        for place, card in enumerate(cards)
        if place < _MOST_OFFERED or card.id in kin or card.parent in kin
    ]
