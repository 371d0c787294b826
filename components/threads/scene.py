"""The parts of the Threads page, as HTML."""

from __future__ import annotations

import time

from markupsafe import Markup

from components.graph_picker import choices
from components.markup import render
from components.screen.mount import Scene
from components.threads.actions import choice_key
from components.threads.state import ThreadsScreen, reader
from graphstep.common.locations import Location
from graphstep.errors import GraphstepError
from graphstep.features.threads.views import ThreadView

TABS = {"state": "State", "changes": "Changes", "messages": "Messages", "details": "Details"}


def scene(screen: ThreadsScreen) -> Scene:
    return Scene(_parts(screen))


def _parts(screen: ThreadsScreen) -> dict[str, str]:
    db, view = screen.db, screen.view
    if db is None:
        return {
            "start": render("threads/start", screen=screen),
            "bar": "",
            "list": "",
            "thread": "",
        }
    graphs = {choice_key(choice): choice for choice in choices()}
    own = any(key.startswith("own:") for key in graphs)
    panel = Markup(_panel(screen, db, view)) if view else ""
    return {
        "start": "",
        "bar": render("threads/bar", screen=screen, graphs=graphs, own=own),
        "list": render("threads/list", screen=screen),
        "thread": render("threads/thread", screen=screen, tabs=TABS, panel=panel, clock=_clock),
    }


def _panel(screen: ThreadsScreen, db: Location, view: ThreadView) -> str:
    place, focus = (db, view.card.id, view.at.id), screen.focus
    try:
        match screen.tab:
            case "changes":
                effects = reader().effects(*place)
                if not effects:
                    return render("empty", text="No key changed here. Pick a later checkpoint.")
                return render("changes", effects=effects, page=0, pages=1)
            case "messages":
                conversation = reader().conversation(*place, focus.key, focus.page)
                return render("messages", conversation=conversation)
            case "details":
                return render("threads/details", view=view, clock=_clock)
        state = reader().state(*place, focus.level)
        if not state.keys and len(state.stack) == 1:
            return render("empty", text="No key has a value yet. Pick a later checkpoint.")
        opened = next((key for key in state.keys if key.name == focus.key), None)
        value = opened and reader().value(*place, state.level, opened.name, focus.page)
        return render("state", state=state, opened=opened, value=value)
    except GraphstepError as error:
        return render("error", message=error, details=error.details)


def _clock(timestamp: float | None, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return time.strftime(form, time.localtime(timestamp)) if timestamp else ""
