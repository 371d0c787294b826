"""Where in a run an event shows."""

from __future__ import annotations

from graphstep.engine.history import History, upto
from graphstep.storage.journal import Event


def shown_at(history: History, event: Event) -> int:
    """The first snapshot after the event; for one that nothing followed, the last."""
    return min(upto(history.snapshots, event.seq), len(history.snapshots) - 1)


def paged(total: int, size: int, page: int) -> tuple[int, int]:
    """The page, brought into range, and how many there are."""
    pages = max(1, -(-total // size))
    return min(max(page, 0), pages - 1), pages
