"""What a screen may ask about a run's trace."""

from __future__ import annotations

from typing import Protocol

from graphstep.analysis.trace.views import Instance, Place, TracePage, TraceQuery
from graphstep.worker.services import call, served_by


@served_by("graphstep.worker.trace.service:TraceService")
class Traces(Protocol):
    @call(repeatable=True, who="viewer")
    def page(self, run_id: str, query: TraceQuery) -> TracePage:
        """Some rows of the trace, with the tasks that are running now."""

    @call(repeatable=True, who="viewer")
    def place(self, run_id: str, row: str) -> Place:
        """Where in the run a row is."""

    @call(repeatable=True, who="viewer")
    def instance(self, run_id: str, instance: str) -> Instance:
        """A sub-agent as it is now, by `TraceRow.instance`."""

    @call(repeatable=True, who="viewer")
    def prepare(self, run_id: str) -> None:
        """Begin to read a long run's trace, so that it is there when it is asked for."""
