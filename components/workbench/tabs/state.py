"""Each key of the state, at any level of the stack of subgraphs."""

from __future__ import annotations

from components.markup import render
from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.session import Focus, Session
from graphstep.analysis.views import File
from graphstep.worker.reading.api import KeyAt, WholeValues

_CLIPBOARD = "/clipboard"
"""The browser copies a download of this name, which no file can have."""


def _render(session: Session) -> str:
    focus, workspace = session.focus, session.workspace
    state = workspace.state(session.run_id, session.at, focus.level, session.frame)
    picked = next((key for key in state.keys if key.name == focus.key), None)
    opened = value = history = None
    if picked:
        place = session.run_id, picked.name, session.at, state.level, focus.page
        if focus.history:
            history = session.travel.key_history(*place, session.frame)
        elif picked.is_set:
            opened, value = picked, workspace.value(*place, session.frame)
    return render("state", state=state, opened=opened, value=value, history=history, s=session)


@on("look_at_write")
def _look_at_write(session: Session, event: Event) -> None:
    """The list that was clicked in stays as it is."""
    (at, level), page = map(int, event.value.split()), session.focus.page
    session.look_at(at)
    session.focus.level, session.focus.page = level, page


@on("copy_value")
def _copy_value(session: Session, event: Event) -> None:
    place = KeyAt(event.value, session.at, session.focus.level, session.frame)
    text = session.workspace.service(WholeValues).text(session.run_id, place)
    session.download = File(_CLIPBOARD, text.encode(errors="replace"))


@on("level")
def _pick_level(session: Session, event: Event) -> None:
    session.focus = Focus(level=int(event.value))


TAB = Tab(
    "state",
    "State",
    10,
    _render,
    before_start="Press Start to see the state: each key, its reducer and the node that wrote it.",
)
