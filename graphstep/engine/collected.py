"""A subgraph's stream that its caller collects, kept so that a fork can give it again.

To get back inside a node, its code runs again and the subgraph resumes. The node must then
read the chunks of the steps that had finished, which LangGraph does not send a second time.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from graphstep.compat.streams import Chunk, StreamTap
from graphstep.engine.stack import FrameScope
from graphstep.engine.task import Task
from graphstep.engine.values.plain import to_json
from graphstep.storage.journal import Event

_OF_STATE = {"values", "updates"}
# The others hold configs, and with them secrets and live objects.
_KEPT_MODES = {*_OF_STATE, "custom", "messages", "tools"}
NOT_KEPT = "collects a stream that cannot be given to it again"


class CollectedStream:
    """Each chunk is stored with the step or the boundary that it belongs to."""

    def __init__(self, frame: FrameScope, caller: Task, tap: StreamTap, *, resumes: bool) -> None:
        self._key, self._caller, self._execution = frame.key, caller, caller.execution
        self._unstored: dict[object, list[Chunk]] = {}
        self._is_kept = tap.modes <= _KEPT_MODES
        if not self._is_kept:
            caller.mark_unresumable(NOT_KEPT)
            return
        history = self._execution.history
        events = history.streams.get(frame.key, []) if resumes else []
        # After an answer or a retry, a plain run's caller gets only the new chunks too.
        if events and events[0].seq > history.acted:
            tap.listen(self._hear, self._chunks(events))
        else:
            self._execution.recorder.add("stream", {"frame": frame.key})
            tap.listen(self._hear, None)

    def _chunks(self, events: list[Event]) -> Iterator[Chunk]:
        for event in events:
            for namespace, mode, data in self._execution.resources.value(event) or ():
                yield tuple(namespace), mode, tuple(data) if mode == "messages" else data

    def _hear(self, owner: Any, chunk: Chunk) -> None:
        with self._execution.monitor:
            if not self._is_kept or self._caller.ended:
                return
            frame = owner.frame if isinstance(owner, Task) else owner
            if owner is None or owner.ended or not _can_resume(frame, chunk[1]):
                self._give_up()
                return
            self._unstored.setdefault(owner, []).append(chunk)
            owner.at_end.setdefault(self, partial(self._store, owner))
            # What a node sent before it called a subgraph would come again, out of order.
            outer = owner.caller
            while outer and outer is not self._caller:
                if outer in self._unstored:
                    self._give_up()
                outer = outer.caller

    def _store(self, owner: FrameScope | Task) -> None:
        chunks, execution = self._unstored.pop(owner, []), self._execution
        if not self._is_kept or (isinstance(owner, Task) and owner.runs_again):
            return
        value, is_whole = execution.resources.codec.encode([list(chunk) for chunk in chunks])
        text = to_json([data for _, mode, data in chunks if mode not in _OF_STATE])
        if is_whole and execution.settings.scrub(text) == text:
            execution.recorder.add("stream", {"frame": self._key}, value)
        else:
            self._give_up()

    def _give_up(self) -> None:
        self._is_kept = False
        self._unstored.clear()
        self._caller.mark_unresumable(NOT_KEPT)


def _can_resume(frame: FrameScope, mode: str) -> bool:
    """A graph with a checkpointer of its own starts over, and untracked values are not stored."""
    return not frame.loop.starts_over and not (mode in _OF_STATE and frame.untracked_keys)
