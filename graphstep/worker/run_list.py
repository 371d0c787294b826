"""The runs that whoever asks may list.

The owner gets all that the database has, read by the app itself, so the list is there while
workers start or are busy. On a shared app, everyone gets what their own workspaces list.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from graphstep.common.sharing import is_shared
from graphstep.errors import GraphstepError, NotFoundError
from graphstep.storage.retention import KEPT_RUNS as KEPT_RUNS
from graphstep.storage.retention import dropped_runs
from graphstep.storage.runs import Runs
from graphstep.views import RunCard
from graphstep.worker.workspaces import app_database, app_projects, started_clients, workspace


def listed_runs(is_hidden: Callable[[str], bool] = lambda project: False) -> list[RunCard]:
    """The most recently used come first. `is_hidden` is asked of each project's key."""
    if is_shared():
        cards = [card for project in app_projects() for card in workspace(project).runs()]
        return sorted(cards, key=lambda card: -card.updated)
    moving, cards = _moving(), Runs(app_database()).all_cards()
    hidden = set(filter(is_hidden, {card.project for card in cards}))
    return [
        replace(card, status="running") if card.id in moving else card
        for card in cards
        if card.project not in hidden
    ]


def listed_run(run_id: str) -> RunCard:
    if not is_shared():
        return Runs(app_database()).card(run_id)
    if card := next((card for card in listed_runs() if card.id == run_id), None):
        return card
    raise NotFoundError(f"There is no run {run_id!r}. It may have been deleted.")


def in_detail(cards: Sequence[RunCard]) -> dict[str, RunCard]:
    """A few listed runs by their ids, with what is too slow to work out for thousands."""
    detailed = cards if is_shared() else Runs(app_database()).in_detail(cards)
    return {card.id: card for card in detailed}


def dropped() -> int:
    """How many runs of watched programs have been deleted to keep within the limit."""
    return 0 if is_shared() else sum(dropped_runs(app_database()).values())


def change_mark() -> str:
    """A text that changes as runs come, go or move. It is blank where it would tell of others'."""
    with suppress(GraphstepError):
        return "" if is_shared() else Runs(app_database()).change_mark()
    return ""


def _moving() -> set[str]:
    """The database does not say which runs the app's own workers are moving."""
    moving = set()
    for client in started_clients():
        for run_id in () if client.is_frozen() else client.busy_runs():
            with suppress(GraphstepError):
                client.run(run_id)  # It may have come to rest since a page last looked.
        moving.update(client.busy_runs())
    return moving
