"""What the last steps wrote, and what that changed."""

from __future__ import annotations

from components.markup import render
from components.workbench.inspector import Tab
from components.workbench.session import Session
from components.workbench.step_lists import newest_first


def _render(session: Session) -> str:
    effects = session.workspace.effects(session.run_id, session.at)
    effects = tuple(each for each in effects if each.step.id == session.step) or effects
    shown, paging = newest_first(len(effects), session.focus.page)
    return render("changes", effects=effects[shown], **paging)


TAB = Tab(
    "changes",
    "Changes",
    20,
    _render,
    before_start="Press Start, then Step, to see what each node writes and what that changes.",
)
