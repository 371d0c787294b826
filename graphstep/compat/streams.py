"""Listening to the stream of a subgraph whose caller reads it, and giving it chunks again."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any

from langgraph.pregel import Pregel

from graphstep.compat.watching import current

Chunk = tuple[tuple[str, ...], str, Any]
"""A namespace, a stream mode and what was streamed."""

_INVOKES = (Pregel.invoke.__code__, Pregel.ainvoke.__code__)
_STREAMS = (Pregel.stream.__code__, Pregel.astream.__code__)
# These collect from every call below them, for code that goes on when the graph has ended.
_COLLECTORS = {
    "_AstreamEventsCallbackHandler",
    "LogStreamCallbackHandler",
    "UsageMetadataCallbackHandler",
    "OpenAICallbackHandler",
}

_emitter: ContextVar[tuple[Any, bool] | None] = ContextVar("graphstep_emitter", default=None)


@contextmanager
def emitting(owner: Any, *, again: bool) -> Iterator[None]:
    """Say whose chunks a loop emits: a frame's or a task's. `again` are those of a resume."""
    token = _emitter.set(_emitter.get() or (owner, again))
    try:
        yield
    finally:
        _emitter.reset(token)


def is_stream_read() -> bool:
    """For a loop that is being made: false if it is for an `invoke()` that gives just a state."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code not in _STREAMS:
        frame = frame.f_back
    asker = frame and frame.f_back
    return not (asker and asker.f_code in _INVOKES and asker.f_locals["stream_mode"] == "values")


def collectors(callbacks: Any) -> set[int]:
    """The ids of the handlers among these that gather events or usage for their maker."""
    handlers = getattr(callbacks, "handlers", callbacks) or ()
    return {id(handler) for handler in handlers if type(handler).__name__ in _COLLECTORS}


class StreamTap:
    """The queue that one `stream()` call reads from."""

    def __init__(self, protocol: Any) -> None:
        self._protocol = protocol
        self._put = protocol.__call__
        self.modes: set[str] = set(protocol.modes)

    def listen(self, hear: Callable[[Any, Chunk], None], earlier: Iterable[Chunk] | None) -> None:
        """Have `hear` told of each chunk with its owner.

        With `earlier` chunks, the reader gets those first, and none that a resume repeats.
        """
        put = self._put

        def put_if_new(chunk: Chunk) -> None:
            emitter = _emitter.get()
            if not (emitter and emitter[1]):
                put(chunk)

        class Heard(deque[Chunk]):
            def append(self, chunk: Chunk) -> None:
                super().append(chunk)
                emitter = _emitter.get()
                hear(emitter[0] if emitter else current.get(), chunk)

        if earlier is not None:
            self._protocol.__call__ = put_if_new
            for chunk in earlier:
                put(chunk)
        # Stream writers and message handlers hold the queue's own `put` already.
        put.__self__._queue = Heard(put.__self__._queue)
