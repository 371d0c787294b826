"""The worker's half of `Traces`."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from weakref import WeakKeyDictionary

from graphstep.analysis.costs import stored_prices
from graphstep.analysis.trace.rows import Outline
from graphstep.analysis.trace.spans import Span, head_of
from graphstep.analysis.trace.tree import Trace
from graphstep.analysis.trace.views import Instance, Place, TracePage, TraceQuery
from graphstep.engine.history import History, upto
from graphstep.errors import GraphstepError, NotFoundError
from graphstep.worker.host import Host

_UNFINISHED = {"running": "running", "paused": "paused", "interrupted": "interrupted"}


class TraceService:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._outlines: WeakKeyDictionary[History, Outline] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def page(self, run_id: str, query: TraceQuery) -> TracePage:
        with self._reading(run_id) as (outline, running, status):
            return outline.page(query, running, _UNFINISHED.get(status, "unfinished"))

    def place(self, run_id: str, row: str) -> Place:
        with self._reading(run_id) as (outline, _, _):
            return outline.trace.place(head_of(_span(outline.trace, row)))

    def instance(self, run_id: str, instance: str) -> Instance:
        with self._reading(run_id) as (outline, _, _):
            return outline.trace.instance(_span(outline.trace, instance))

    def prepare(self, run_id: str) -> None:
        def read() -> None:
            with suppress(GraphstepError), self._reading(run_id):
                pass

        if not self._lock.locked():
            threading.Thread(target=read, daemon=True).start()

    @contextmanager
    def _reading(self, run_id: str) -> Iterator[tuple[Outline, list[Span], str]]:
        """Only what has happened since the last question is read, and the run goes on meanwhile."""
        prices = stored_prices(self._host.database)
        with self._host.using(run_id) as run, self._lock:
            with run.reader as reader:
                history, status = reader.history, run.status
                outline = self._outlines.get(history)
                if outline is None or outline.trace.prices != prices:
                    outline = self._outlines[history] = Outline(Trace(prices))
                events = history.events[upto(history.events, outline.trace.seq) :]
                begun = [
                    {"key": task.key, "name": task.name, "frame": task.frame.key, **task.caption}
                    | {"seconds": task.seconds()}
                    for task in reader.running()
                    if not task.pregel.is_entry
                ]
            outline.trace.extend(events)
            running = outline.trace.running(begun)
            yield outline, running if status == "running" else [], status


def _span(trace: Trace, span_id: str) -> Span:
    if span_id not in trace.spans:
        raise NotFoundError("That row is not in this run's trace.")
    return trace.spans[span_id]
