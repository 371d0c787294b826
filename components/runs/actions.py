"""What the Runs page's filters and buttons do."""

from __future__ import annotations

import time

from components.graph_picker import COMPARE, DEBUGGER, EXPERIMENTS
from components.runs.state import RunsScreen
from components.runs.stored import stored_run
from components.screen.events import Event, Handlers
from graphstep.common.sharing import is_shared
from graphstep.errors import LoadError, NotFoundError
from graphstep.worker.programs.api import OutsideProject
from graphstep.worker.travel.api import Travel
from graphstep.worker.workspaces import workspace

handlers = Handlers[RunsScreen]()
on = handlers.on


def perform(screen: RunsScreen, event: Event) -> None:
    screen.download = None
    if event.action != "refresh":
        screen.errors.clear()
        handlers.dispatch(screen, event)


@on("filter")
def _filter(screen: RunsScreen, event: Event) -> None:
    screen.filter_by(event.typed)


@on("clear")
def _clear(screen: RunsScreen, event: Event) -> None:
    screen.follow({})


@on("page")
def _turn_page(screen: RunsScreen, event: Event) -> None:
    screen.page = int(event.value)
    screen.until = (screen.until or time.time()) if screen.page else None


@on("open")
def _open(screen: RunsScreen, event: Event) -> None:
    screen.leaves_for = DEBUGGER, stored_run(event.value).address


@on("compare")
def _compare(screen: RunsScreen, event: Event) -> None:
    card = stored_run(event.value).card
    screen.leaves_for = COMPARE, {"b" if card.parent else "a": card.id}


@on("add_as_row")
def _add_as_row(screen: RunsScreen, event: Event) -> None:
    screen.leaves_for = EXPERIMENTS, {"add": event.value}


@on("download")
def _download(screen: RunsScreen, event: Event) -> None:
    run = stored_run(event.value)
    try:
        file = workspace(run.project).service(Travel).export_run(run.card.id)
    except (LoadError, NotFoundError):
        if is_shared():
            raise
        without_graph = workspace(OutsideProject.of(run.card.project))
        file = without_graph.service(Travel).export_run(run.card.id)
    screen.save_file(file.name, file.content)


@on("ask")
def _ask(screen: RunsScreen, event: Event) -> None:
    """The value is `rename` or `delete` and then a run's id, or blank to ask nothing."""
    what, _, run_id = event.value.partition(" ")
    screen.asking = (what, run_id) if run_id else None


@on("rename", place="asking")
def _rename(screen: RunsScreen, event: Event) -> None:
    run = stored_run(event.typed["run"])
    workspace(run.project).rename(run.card.id, event.typed["title"])
    screen.asking = None


@on("delete", place="asking")
def _delete(screen: RunsScreen, event: Event) -> None:
    run = stored_run(event.typed["run"])
    workspace(run.project).delete(run.card.id)
    screen.asking = None
