"""What each control of the Threads page does."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from components import model_picker
from components.graph_picker import DEBUGGER, Choice, choices, side_of
from components.screen.events import Event, Handlers
from components.threads.state import ThreadsScreen
from components.workbench.session import Focus
from graphstep.common.limits import parse_json
from graphstep.common.locations import locate
from graphstep.errors import InputError
from graphstep.features.threads.api import Threads
from graphstep.features.threads.views import Search
from graphstep.views import Json
from graphstep.worker.workspaces import workspace

handlers = Handlers[ThreadsScreen]("thread")
on = handlers.on


def perform(screen: ThreadsScreen, event: Event) -> None:
    if event.action != "refresh":
        screen.errors.clear()
        handlers.dispatch(screen, event)


def choice_key(choice: Choice) -> str:
    return f"{side_of(choice.project)}:{choice.card.id}"


@on("open", place="open")
def _open(screen: ThreadsScreen, event: Event) -> None:
    text = event.typed["db"]
    # The form is replaced whatever happens, so that no password stays on the screen.
    screen.attempts += 1
    screen.typed = "" if any(mark in text for mark in ("@", "=", "://")) else text
    screen.open(locate(text, event.typed["password"]))


@on("close", place="open")
def _close(screen: ThreadsScreen, event: Event) -> None:
    screen.close()


@on("reload", place="list")
def _reload(screen: ThreadsScreen, event: Event) -> None:
    screen.list_threads(screen.search, screen.afters)
    if view := screen.view:
        screen.look(view.card.id, None if view.is_present else view.at.id, view.branch.head)


@on("search", place="list")
def _search(screen: ThreadsScreen, event: Event) -> None:
    typed: Any = event.typed
    search = Search(typed["text"], typed["within"], typed["only"] or None, typed["order"])
    screen.list_threads(search, [None])


@on("turn", place="list")
def _turn(screen: ThreadsScreen, event: Event) -> None:
    if event.value == "back":
        screen.list_threads(screen.search, screen.afters[:-1] or [None])
    elif screen.page and screen.page.more is not None:
        screen.list_threads(screen.search, [*screen.afters, screen.page.more])


@on("thread", place="list")
def _pick_thread(screen: ThreadsScreen, event: Event) -> None:
    screen.look(event.value)


@on("at")
def _pick_checkpoint(screen: ThreadsScreen, event: Event) -> None:
    if view := screen.view:
        screen.look(view.card.id, event.value, view.branch.head)


@on("move")
def _move(screen: ThreadsScreen, event: Event) -> None:
    if view := screen.view:
        ids = [view.earlier, *(row.id for row in view.rows), view.later]
        if at := ids[ids.index(view.at.id) + int(event.value)]:
            screen.look(view.card.id, at, view.branch.head)


@on("branch")
def _pick_branch(screen: ThreadsScreen, event: Event) -> None:
    if view := screen.view:
        screen.look(view.card.id, None, event.value)


@on("tab")
def _pick_tab(screen: ThreadsScreen, event: Event) -> None:
    screen.tab, screen.focus = event.value, Focus()


@on("level")
def _pick_level(screen: ThreadsScreen, event: Event) -> None:
    screen.focus = Focus(level=int(event.value))


@on("key")
def _pick_key(screen: ThreadsScreen, event: Event) -> None:
    hides = screen.tab == "state" and screen.focus.key == event.value
    screen.focus = Focus(level=screen.focus.level, key=None if hides else event.value)


@on("page")
def _pick_page(screen: ThreadsScreen, event: Event) -> None:
    screen.focus = replace(screen.focus, page=int(event.value))


@on("graph")
def _pick_graph(screen: ThreadsScreen, event: Event) -> None:
    screen.graph = event.value


@on("copy")
def _copy(screen: ThreadsScreen, event: Event) -> None:
    screen.graph = event.typed["graph"]
    choice = next((each for each in choices() if choice_key(each) == screen.graph), None)
    if choice is None:
        raise InputError("Pick the graph that wrote this thread.")
    # A second click may come before the page has changed.
    if screen.db and screen.view and not screen.leaves_for:
        context, config = _json(event, "context"), _json(event, "config")
        place = screen.db, screen.view.card.id, screen.view.at.id
        threads = workspace(choice.project).service(Threads)
        run = threads.copy(*place, choice.card.id, context, config, model_picker.chosen())
        screen.leaves_for = DEBUGGER, choice.address | {"run": run.card.id}


def _json(event: Event, name: str) -> Json:
    text = event.typed[name]
    return parse_json(text, f"The {name}") if text.strip() else None
