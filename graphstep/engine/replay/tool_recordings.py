"""Which recorded result, if any, a fork gets in the place of running a tool."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from graphstep.common.phrases import listed
from graphstep.engine.failures import summary
from graphstep.engine.history import History
from graphstep.engine.replay.replies import sources_of, whole_value
from graphstep.engine.replay.shelf import Shelf, Turns
from graphstep.engine.replay.tool_results import error_of
from graphstep.engine.resources import Resources
from graphstep.storage.events import Tool, ToolValue
from graphstep.storage.journal import Event
from graphstep.storage.store_log import BY_HAND, writes_of

INVALID = "ValidationError"


def touched_the_world(call: Event[Tool]) -> bool:
    """A sub-agent leaves that to its own tools, and a call that was refused never began."""
    is_idle = call.get("subgraph") or call.get("asks") or call.get("error", "").startswith(INVALID)
    return call["origin"] == "tool" and not is_idle


def runs_afresh(history: History, tool: str) -> bool:
    chosen = history.fork.get("run_tools", True) if history.fork else True
    return chosen if isinstance(chosen, bool) else tool in chosen


def tool_notices(history: History) -> list[str]:
    """Say which tools going on with a fork may really run, before it does."""
    own = history.fork and history.fork.run_id
    calls = [call for call in history.tool_calls if call.run_id == own]
    ran = dict.fromkeys(call["tool"] for call in calls if touched_the_world(call))
    to_come = list(history.tools_to_come)
    afresh = [tool for tool in to_come if ran or runs_afresh(history, tool)]
    if afresh and ran:
        return [
            f"{listed(ran, most=30)} really ran in this fork, so the world may differ now."
            " Tools are no longer replayed: going on may really run"
            f" {listed(afresh, most=30)} again."
        ]
    notices = [f"Going on may really run {listed(afresh, most=30)} again."] if afresh else []
    if replayed := [tool for tool in to_come if tool not in afresh]:
        notices.append(
            f"The same call of {listed(replayed, most=30)} is replayed. A call with other arguments"
            " or changed code really runs, and so do all tools after it."
        )
    return notices


class ToolRecordings:
    """The tool results of a fork's ancestors, and of the run's own tasks that were cut off.

    Its callers hold the monitor.
    """

    def __init__(self, resources: Resources, run_id: str, history: History) -> None:
        self._resources = resources
        self._run_id = run_id
        self._history = history
        self.turns = Turns()
        self._first_real: dict[str, int] = {}
        """For each run of the lineage, when it first really ran a tool."""
        self._cut_off: Shelf[Event[Tool]] = Shelf()
        for call in history.tool_calls:
            self.note(call)
            # A task that runs again makes its calls again, so those do not count.
            if (step := history.last_step.get(call["key"])) and step.seq > call.seq:
                self.turns.take(call["request"], call["occurrence"])
            elif call.run_id == run_id:
                self._cut_off.put(call["request"], call["occurrence"], call["key"], call)

    def note(self, call: Event[Tool]) -> None:
        if touched_the_world(call):
            self._first_real.setdefault(call.run_id, call.seq)

    def made_before_restart(self, request: str, task: str) -> Event[Tool] | None:
        """A task that was paused after a call begins anew at a restart, but must not repeat it."""
        found = self.turns.due(self._cut_off, task, request)
        return found.outcome if found and found.task == task else None

    def due(self, request: str, task: str, since: int) -> Event[Tool] | None:
        """Find the recorded call. `since` is the journal position where its superstep began."""
        sources = list(self._shelves)
        while sources:
            # What a source recorded holds only while no tool has really run since they parted.
            if any(seq < since for run, seq in self._first_real.items() if run not in sources):
                break
            if found := self.turns.due(self._shelves[sources.pop()], task, request):
                return found.outcome
        return None

    def value(self, call: Event[Tool]) -> ToolValue | None:
        """Load the outcome, unless it would be inexact or the user has edited what it read."""
        value: ToolValue | None = whole_value(self._resources, call, strictly=True)
        if value is None or self._were_edited(value.get("reads", ())):
            return None
        return None if "error" in value and summary(error_of(value)) != call.get("error") else value

    def _were_edited(self, namespaces: Iterable[list[str]]) -> bool:
        return any(
            write.data.get("by") == BY_HAND and write.data["namespace"][: len(prefix)] == prefix
            for prefix in namespaces
            for write in writes_of(self._resources.database, self._run_id)
        )

    @cached_property
    def _shelves(self) -> dict[str, Shelf[Event[Tool]]]:
        """One for each ancestor, the oldest first."""
        shelves: dict[str, Shelf[Event[Tool]]] = {}
        for source in sources_of(self._resources, self._run_id, self._history):
            shelf = shelves[source] = Shelf[Event[Tool]]()
            for call in reversed(self._resources.journal.events(source, kind="tool")):
                shelf.put(call["request"], call["occurrence"], call["key"], call)
        return shelves
