"""A page of a database's threads, at a cost that does not grow with their number."""

from __future__ import annotations

import contextlib

from graphstep.common.secrets import Secrets
from graphstep.compat.stock_tasks import Superstep, state_keys
from graphstep.compat.stock_values import UnreadableError, decode, time_of
from graphstep.engine.titles import title_for
from graphstep.features.threads.tables import Tables
from graphstep.features.threads.views import Search, ThreadCard, ThreadPage, ThreadStatus
from graphstep.views import START

PAGE_THREADS = 25


def thread_page(
    tables: Tables, search: Search, after: str | None = None, size: int = PAGE_THREADS
) -> ThreadPage:
    found = tables.threads(search, after, size + 1)
    cards = tuple(thread_card(tables, thread_id) for thread_id, _ in found[:size])
    more = found[size - 1][1] if len(found) > size else None
    return ThreadPage(cards, search.order or tables.quick_order, more)


def thread_card(tables: Tables, thread_id: str) -> ThreadCard:
    count, newest, first, last = tables.extent(thread_id)
    title = _title(tables, thread_id, first) if first else ""
    status = _status(tables, thread_id, last) if last else "unreadable"
    return ThreadCard(thread_id, count, status, title, time_of(str(newest)))


def _status(tables: Tables, thread_id: str, last: str) -> ThreadStatus:
    try:
        stored = tables.checkpoint(thread_id, "", last)
    except UnreadableError:
        return "unreadable"
    # The step's number goes only into the ids of tasks, which make no difference here.
    tasks = Superstep(stored, "", 0).tasks(tables.writes_at(thread_id, "", last))
    outcomes = {task.outcome for task in tasks if task.caller is None}
    if "failed" in outcomes:
        return "failed"
    return "interrupted" if "interrupted" in outcomes else "paused" if outcomes else "finished"


def _title(tables: Tables, thread_id: str, first: str) -> str:
    """The first input or, where that is no longer stored, the oldest state."""
    with contextlib.suppress(UnreadableError):
        stored = tables.checkpoint(thread_id, "", first)
        if START in stored.values:
            return title_for(decode(stored.values[START]), Secrets())
        keys = [key for key in state_keys(stored) if key in stored.values]
        values = {key: decode(stored.values[key]) for key in keys}
        return title_for(values, Secrets()) if values else ""
    return ""
