"""Each key of the state, at any level of the stack of subgraphs."""

from __future__ import annotations

from components.markup import render
from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.session import Focus, Session


def _render(session: Session) -> str:
    focus, workspace = session.focus, session.workspace
    state = workspace.state(session.run_id, session.at, focus.level)
    value = None
    if opened := next((key for key in state.keys if key.name == focus.key and key.is_set), None):
        value = workspace.value(session.run_id, opened.name, session.at, state.level, focus.page)
    return render("state", state=state, opened=opened, value=value)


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
