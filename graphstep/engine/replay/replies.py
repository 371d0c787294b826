"""Which recorded reply, if any, a fork gets in the place of a model's."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from graphstep.compat.replies import Reply
from graphstep.engine.history import History
from graphstep.engine.replay.requests import gist_of_request
from graphstep.engine.replay.shelf import Shelf, Turns
from graphstep.engine.resources import Resources, digest
from graphstep.storage.events import Model
from graphstep.storage.journal import Event

MATCH = "match"
"""A recorded call without this has a digest of format 1, which covers less of the request."""


class Place(NamedTuple):
    """Equal requests get different replies, so each is numbered. A failed call has 0."""

    request: str
    occurrence: int
    is_format_1: bool = False
    model: str = ""
    """Which model gave the reply, if that is a recorded one."""


class Question(NamedTuple):
    """What is the same in a request, whichever model it goes to."""

    node: str
    tools: tuple[str, ...]
    messages: str


def question(node: str, settings: str, digests: Sequence[str]) -> Question:
    """`settings` is a request's first text, and `digests` are those of all its texts."""
    tools = gist_of_request(json.loads(settings), ()).get("tools", ())
    return Question(node, tuple(tools), digest("".join(digests[1:])))


class Asking(Protocol):
    """What is needed of a model call to find its recorded reply."""

    task_key: str
    request: str
    streamed: bool

    @property
    def request_in_format_1(self) -> str: ...

    @property
    def to_other_models(self) -> list[str]: ...


def sources_of(resources: Resources, run_id: str, history: History) -> list[str]:
    """List the runs whose recordings a fork may use, the oldest first."""
    runs = resources.runs
    sources = [ancestor for ancestor, _ in runs.lineage(run_id)[:-1]]
    # A fork at a snapshot that a run shares is that run's sibling, and still follows it.
    through = history.fork and history.fork.get("through")
    if through and through not in sources and through in [id for id, *_ in runs.family(run_id)]:
        return [ancestor for ancestor, _ in runs.lineage(through)]
    return sources


def whole_value(resources: Resources, event: Event, *, strictly: bool = False) -> Any:
    """Load an event's value, or return None if a part of it was never stored.

    `strictly` also refuses one in which an object has become plain data.
    """
    # Deleting a run removes the recordings that came after its forks parted.
    if (resources.journal.last_seq(event.run_id) or 0) < event.seq:
        return None
    stored = resources.journal.value(event)
    thawer = resources.codec.thawer(stored.reader())
    value = resources.codec.loads_typed(stored, thawer)
    is_lost = any(strictly or loss.why in ("live", "secret", "quoted") for loss in thawer.losses)
    return None if is_lost else value


class Recordings:
    """The replies of a fork's ancestors, never the run's own. Its callers hold the monitor."""

    def __init__(self, resources: Resources, run_id: str, history: History) -> None:
        self._resources = resources
        self._run_id = run_id
        self._fork = history.fork
        self._history = history
        self._turns = Turns()
        # A task that a fork runs again will make its calls again, so those do not count.
        for call in history.model_calls:
            if "error" not in call.data and (
                call.run_id == run_id or call["key"] in history.last_step
            ):
                self._turns.take(call["request"], call["occurrence"])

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
        found = self._turns.due(self._shelf, call.task_key, *requests, *call.to_other_models)
        if found is None or (reply := self._whole_reply(event := found.outcome, call)) is None:
            return None, None
        self._turns.take(found.request, found.occurrence)
        is_format_1 = MATCH not in event.data
        return Place(event["request"], event["occurrence"], is_format_1, event["model"]), reply

    def requests_with(self, asked: Question, *, but: str) -> list[str]:
        """The recorded requests that ask this, of whichever model.

        There are none if the request `but` has failed there: it must not get its fallback's reply.
        """
        calls = self._by_question.get(asked, ())
        if any(call["request"] == but and "error" in call.data for call in calls):
            return []
        return list(dict.fromkeys(call["request"] for call in calls))

    def new_place(self, request: str, *, failed: bool) -> Place:
        """For a call that was not replayed."""
        return Place(request, 0 if failed else self._turns.take(request))

    def _whole_reply(self, event: Event[Model], call: Asking) -> Reply | None:
        if (value := whole_value(self._resources, event)) is None:
            return None
        try:
            reply = Reply.from_record(value)
        except ValueError:  # Its class is gone, or it came from a file as plain data.
            return None
        # The start of a reply will do for a reader who stops where the recorded one did.
        return None if reply.partial and (self.is_edited or not call.streamed) else reply

    @cached_property
    def _events(self) -> list[Event[Model]]:
        """The calls that can be replayed."""
        return [call for call in self._calls if call["occurrence"] and "error" not in call.data]

    @cached_property
    def _calls(self) -> list[Event[Model]]:
        """All calls of the sources, the latest of the nearest ancestor first."""
        if self._fork is None or not self._fork["replay"]:
            return []
        return [
            event
            for source in reversed(sources_of(self._resources, self._run_id, self._history))
            for event in reversed(self._resources.journal.events(source, kind="model"))
        ]

    @cached_property
    def _by_question(self) -> dict[Question, list[Event[Model]]]:
        found: dict[Question, list[Event[Model]]] = {}
        for call in self._calls:
            digests = self._resources.value(call)["texts"]
            (settings,) = self._resources.journal.texts(call.run_id, digests[:1])
            found.setdefault(question(call["name"], settings, digests), []).append(call)
        return found

    @cached_property
    def _shelf(self) -> Shelf[Event[Model]]:
        shelf: Shelf[Event[Model]] = Shelf()
        for event in self._events:
            shelf.put(event["request"], event["occurrence"], event["key"], event)
        return shelf

    @cached_property
    def _has_format_1(self) -> bool:
        return any(MATCH not in event.data for event in self._events)
