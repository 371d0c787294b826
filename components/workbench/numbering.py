"""The numbers of steps, as the status line counts them."""

from __future__ import annotations

from itertools import accumulate

from components.workbench.session import Session
from graphstep import views


def numbered_steps(session: Session) -> list[tuple[int, int | None, views.Step]]:
    """Each step with its number, and the snapshot that it led to if it did."""
    steps = session.steps + [(None, step) for step in session.tail]
    # A try that did not complete shares its number with the one that does.
    numbers = accumulate((step.outcome in ("done", "cached") for _, step in steps), initial=1)
    return [(number, *each) for number, each in zip(numbers, steps, strict=False)]
