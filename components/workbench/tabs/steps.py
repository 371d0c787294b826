"""Every step, with its time, tokens, retries and cache hits."""

from __future__ import annotations

from components.markup import render
from components.workbench.inspector import Tab
from components.workbench.session import Session
from components.workbench.step_lists import newest_first, numbered_steps


def _render(session: Session) -> str:
    rows = numbered_steps(session)
    shown, paging = newest_first(len(rows), session.focus.page)
    return render("steps", rows=rows[shown], end=shown.stop, s=session, **paging)


TAB = Tab(
    "steps",
    "Steps",
    35,
    _render,
    before_start="Press Start, then Step, to see the time and tokens that each step takes.",
)
