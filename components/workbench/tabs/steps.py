"""Every step, with its time, tokens, retries and cache hits."""

from __future__ import annotations

from itertools import accumulate

from components.markup import render
from components.workbench.inspector import Tab
from components.workbench.paging import newest_first
from components.workbench.session import Session


def _render(session: Session) -> str:
    steps = session.steps + [(None, step) for step in session.tail]
    shown, paging = newest_first(len(steps), session.focus.page)
    # A try that did not complete shares its number with the one that does, as in the status line.
    numbers = list(accumulate((step.outcome in ("done", "cached") for _, step in steps), initial=1))
    rows = [(number, *each) for number, each in zip(numbers[shown], steps[shown], strict=True)]
    return render("steps", rows=rows, end=shown.stop, s=session, **paging)


TAB = Tab(
    "steps",
    "Steps",
    60,
    _render,
    before_start="Press Start, then Step, to see the time and tokens that each step takes.",
)
