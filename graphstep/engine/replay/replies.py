"""Which recorded reply, if any, a fork gets in the place of a model's."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from graphstep.compat.replies import Reply
from graphstep.engine.history import History
from graphstep.engine.resources import Resources
from graphstep.storage.journal import Event

MATCH = "match"
"""A recorded call without this has a digest of format 1, which covers less of the request."""


class Place(NamedTuple):
    """Equal requests get different replies, so each is numbered. A failed call has 0."""

    request: str
    occurrence: int
    is_format_1: bool = False

    def fields(self) -> dict[str, Any]:
        """As the journal has it."""
        fields = {"request": self.request, "occurrence": self.occurrence}
        return fields if self.is_format_1 else fields | {MATCH: 2}


class Asking(Protocol):
    """What is needed of a model call to find its recorded reply."""

    task_key: str
    request: str
    streamed: bool

    @property
    def request_in_format_1(self) -> str: ...


class _Taken:
    """The occurrences of one request that a run has had."""

    def __init__(self) -> None:
        self.numbers: set[int] = set()
        self.first_free = 1

    def add(self, number: int) -> None:
        self.numbers.add(number)
        while self.first_free in self.numbers:
            self.first_free += 1


class Recordings:
    """The replies of a fork's ancestors, never the run's own. Its callers hold the monitor."""

    def __init__(self, resources: Resources, run_id: str, history: History) -> None:
        self._resources = resources
        self._run_id = run_id
        self._fork = history.fork
        self._history = history
        self._taken: defaultdict[str, _Taken] = defaultdict(_Taken)
        # A task that a fork runs again will make its calls again, so those do not count.
        for call in history.model_calls:
            if "error" not in call.data and (
                call.run_id == run_id or call["key"] in history.last_step
            ):
                self._taken[call["request"]].add(call["occurrence"])

    @property
    def is_edited(self) -> bool:
        """Whether a value was put into the run by hand, so that it may go another way."""
        history = self._history
        return any(event.get("edits") or event.get("by_hand") for event in history.events)

    def take(self, call: Asking) -> tuple[Place, Reply] | tuple[None, None]:
        """The reply that was recorded for this call, which no other call gets after it."""
        if not self._events:
            return None, None
        requests = [call.request, *([call.request_in_format_1] if self._has_format_1 else [])]
        # Parallel tasks with one request each get their own reply, in whatever order they come.
        own = [
            event
            for request in requests
            for event in self._by_task.get((request, call.task_key), ())
            if event["occurrence"] not in self._taken[request].numbers
        ]
        others = [self._events.get((each, self._taken[each].first_free)) for each in requests]
        event = next(filter(None, [*own, *others]), None)
        if event is None or (reply := self._whole_reply(event, call)) is None:
            return None, None
        self._taken[event["request"]].add(event["occurrence"])
        return Place(event["request"], event["occurrence"], MATCH not in event.data), reply

    def new_place(self, request: str, *, failed: bool) -> Place:
        """For a call that was not replayed."""
        if failed:
            return Place(request, 0)
        taken = self._taken[request]
        taken.add(number := taken.first_free)
        return Place(request, number)

    def _whole_reply(self, event: Event, call: Asking) -> Reply | None:
        resources = self._resources
        # Deleting a run removes the replies that came after its forks parted.
        if (resources.journal.last_seq(event.run_id) or 0) < event.seq:
            return None
        stored = resources.journal.value(event)
        thawer = resources.codec.thawer(stored.reader())
        try:
            reply = Reply.from_record(resources.codec.loads_typed(stored, thawer))
        except ValueError:  # Its class is gone, or it came from a file as plain data.
            return None
        if any(loss.why in ("live", "secret", "quoted") for loss in thawer.losses):
            return None
        # The start of a reply will do for a reader who stops where the recorded one did.
        return None if reply.partial and (self.is_edited or not call.streamed) else reply

    @cached_property
    def _events(self) -> dict[tuple[str, int], Event]:
        """By request and occurrence, the nearest ancestor winning."""
        if self._fork is None or not self._fork["replay"]:
            return {}
        runs = self._resources.runs
        sources = [ancestor for ancestor, _ in runs.lineage(self._run_id)[:-1]]
        # A fork at a snapshot that a run shares is that run's sibling, and still follows it.
        through = self._fork.get("through")
        if through not in sources and through in [id for id, *_ in runs.family(self._run_id)]:
            sources = [ancestor for ancestor, _ in runs.lineage(through)]
        return {
            (event["request"], event["occurrence"]): event
            for source in sources
            for event in self._resources.journal.events(source, kind="model")
            if event["occurrence"] and "error" not in event.data
        }

    @cached_property
    def _by_task(self) -> dict[tuple[str, str], list[Event]]:
        found = defaultdict(list)
        for (request, _), event in sorted(self._events.items(), key=lambda item: item[0]):
            found[request, event["key"]].append(event)
        return found

    @cached_property
    def _has_format_1(self) -> bool:
        return any(MATCH not in event.data for event in self._events.values())
