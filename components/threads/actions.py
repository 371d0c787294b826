"""What each control of the Threads page does."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from components import model_picker
from components.graph_picker import Choice, choices
from components.threads.state import Browser
from components.workbench.events import Event
from components.workbench.session import Focus
from graphstep.errors import GraphstepError, InputError
from graphstep.foreign.api import Threads
from graphstep.foreign.views import Search
from graphstep.limits import parse_json
from graphstep.locations import locate
from graphstep.projects.workspaces import workspace
from graphstep.views import Json


def perform(browser: Browser, event: Event) -> None:
    """A refusal lands in `browser.errors`, under the part of the page that it concerns."""
    if event.action == "refresh":
        return
    handler, place = _HANDLERS[event.action]
    browser.errors.clear()
    try:
        handler(browser, event)
    except GraphstepError as error:
        browser.errors[place] = error


def choice_key(choice: Choice) -> str:
    return f"{'gallery' if choice.project.key == 'gallery' else 'own'}:{choice.card.id}"


def _open(browser: Browser, event: Event) -> None:
    text = event.typed["db"]
    # The form is replaced whatever happens, so that no password stays on the screen.
    browser.attempts += 1
    browser.typed = "" if any(mark in text for mark in ("@", "=", "://")) else text
    browser.open(locate(text, event.typed["password"]))


def _close(browser: Browser, event: Event) -> None:
    browser.db = browser.page = browser.view = None


def _reload(browser: Browser, event: Event) -> None:
    browser.list_threads(browser.search, browser.afters)
    if view := browser.view:
        browser.look(view.card.id, None if view.is_present else view.at.id, view.branch.head)


def _search(browser: Browser, event: Event) -> None:
    typed: Any = event.typed
    search = Search(typed["text"], typed["within"], typed["only"] or None, typed["order"])
    browser.list_threads(search, [None])


def _turn(browser: Browser, event: Event) -> None:
    if event.value == "back":
        browser.list_threads(browser.search, browser.afters[:-1] or [None])
    elif browser.page and browser.page.more is not None:
        browser.list_threads(browser.search, [*browser.afters, browser.page.more])


def _pick_thread(browser: Browser, event: Event) -> None:
    browser.look(event.value)


def _pick_checkpoint(browser: Browser, event: Event) -> None:
    if view := browser.view:
        browser.look(view.card.id, event.value, view.branch.head)


def _move(browser: Browser, event: Event) -> None:
    if view := browser.view:
        ids = [view.earlier, *(row.id for row in view.rows), view.later]
        if at := ids[ids.index(view.at.id) + int(event.value)]:
            browser.look(view.card.id, at, view.branch.head)


def _pick_branch(browser: Browser, event: Event) -> None:
    if view := browser.view:
        browser.look(view.card.id, None, event.value)


def _pick_tab(browser: Browser, event: Event) -> None:
    browser.tab, browser.focus = event.value, Focus()


def _pick_level(browser: Browser, event: Event) -> None:
    browser.focus = Focus(level=int(event.value))


def _pick_key(browser: Browser, event: Event) -> None:
    hides = browser.tab == "state" and browser.focus.key == event.value
    browser.focus = Focus(level=browser.focus.level, key=None if hides else event.value)


def _pick_page(browser: Browser, event: Event) -> None:
    browser.focus = replace(browser.focus, page=int(event.value))


def _copy(browser: Browser, event: Event) -> None:
    choice = next((each for each in choices() if choice_key(each) == event.typed["graph"]), None)
    if choice is None:
        raise InputError("Pick the graph that wrote this thread.")
    # A second click may come before the page has changed.
    if browser.db and browser.view and not browser.copied:
        context, config = _json(event, "context"), _json(event, "config")
        place = browser.db, browser.view.card.id, browser.view.at.id
        threads = workspace(choice.project).service(Threads)
        run = threads.copy(*place, choice.card.id, context, config, model_picker.chosen())
        browser.copied = choice.address | {"run": run.card.id}


def _json(event: Event, name: str) -> Json:
    text = event.typed[name]
    return parse_json(text, f"The {name}") if text.strip() else None


_HANDLERS: dict[str, tuple[Callable[[Browser, Event], None], str]] = {
    "open": (_open, "open"),
    "close": (_close, "open"),
    "reload": (_reload, "list"),
    "search": (_search, "list"),
    "turn": (_turn, "list"),
    "thread": (_pick_thread, "list"),
    "at": (_pick_checkpoint, "thread"),
    "move": (_move, "thread"),
    "branch": (_pick_branch, "thread"),
    "tab": (_pick_tab, "thread"),
    "level": (_pick_level, "thread"),
    "key": (_pick_key, "thread"),
    "page": (_pick_page, "thread"),
    "copy": (_copy, "thread"),
}
