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
        self._queue = protocol.__call__.__self__
        self._hear: Callable[[Any, Chunk], None] | None = None
        self._is_resumed = False
        self.modes: set[str] = set(protocol.modes)

    def listen(self, hear: Callable[[Any, Chunk], None], earlier: Iterable[Chunk] | None) -> None:
        """Have `hear` told of each chunk with its owner.

        With `earlier` chunks, the reader gets those first, and none that a resume repeats.
        """

        class Heard(deque[Chunk]):
            def append(self, chunk: Chunk) -> None:
                super().append(chunk)
                if _emitter.get() is None:
                    hear(current.get(), chunk)

        self._hear, self._is_resumed = hear, earlier is not None
        for chunk in earlier or ():
            self._protocol(chunk)
        self._intercept(self._protocol)
        # Stream writers and message handlers hold the queue's own `put` already.
        self._queue._queue = Heard(self._queue._queue)

    def cover(self, protocol: Any) -> None:
        """`astream` gives its subgraphs a way of their own to the queue, which arrives later."""
        put = getattr(getattr(protocol, "__call__", None), "args", [None])[0]  # noqa: B004
        if self._hear and getattr(put, "__self__", None) is self._queue:
            self._intercept(protocol)

    def _intercept(self, protocol: Any) -> None:
        put = protocol.__call__

        def put_if_new(chunk: Chunk) -> None:
            owner, again = _emitter.get() or (None, False)
            if not (again and self._is_resumed):
                put(chunk)
                if owner and self._hear:
                    self._hear(owner, chunk)

        protocol.__call__ = put_if_new
