"""Steps as the tabs list them: numbered as the status line counts them, and in pages."""

from __future__ import annotations

import math
from itertools import accumulate

from components.workbench.session import Session
from graphstep import views

_STEPS_A_PAGE = 40


def numbered_steps(session: Session) -> list[tuple[int, int | None, views.Step]]:
    """Each step with its number, and the snapshot that it led to if it did."""
    steps = session.steps + [(None, step) for step in session.tail]
    # A try that did not complete shares its number with the one that does.
    numbers = accumulate((step.outcome in ("done", "cached") for _, step in steps), initial=1)
    return [(number, *each) for number, each in zip(numbers, steps, strict=False)]


def newest_first(length: int, page: int) -> tuple[slice, dict[str, int]]:
    """The part to show, where page 0 has the newest, and the values for the `pager` macro."""
    pages = max(math.ceil(length / _STEPS_A_PAGE), 1)
    page = min(page, pages - 1)
    end = length - page * _STEPS_A_PAGE
    return slice(max(end - _STEPS_A_PAGE, 0), end), {"page": page, "pages": pages}
