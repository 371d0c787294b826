"""Hearing the model and tool calls of a graph that runs plainly, outside the debugger."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, cast

from langchain_core.messages import BaseMessage

from graphstep.compat.model_settings import ModelSettings
from graphstep.compat.tool_request import ToolRequest
from graphstep.compat.watching import ModelCallWatch, ToolCallWatch, current, starting


class Listener(Protocol):
    def model_call(
        self, model: str, messages: Sequence[BaseMessage], settings: ModelSettings
    ) -> ModelCallWatch | None: ...

    def tool_call(self, request: ToolRequest) -> ToolCallWatch | None: ...


class TaskFollower(Protocol):
    """A listener may also follow the tasks."""

    def task(self, task: Any) -> AbstractContextManager[None]:
        """A `PregelTask` runs in this block, unless the follower gives it `cached` writes."""


_listening: ContextVar[Listener | None] = ContextVar("graphstep_listener", default=None)


def may_be_heard() -> bool:
    """Whether this code runs for a watched task or a listener, even one that has ended."""
    return current.get() is not None or _listening.get() is not None


def listener() -> Listener | None:
    """Whoever is to be told of the calls that this code makes."""
    return starting() or _listening.get()


def task_follower() -> TaskFollower | None:
    who = _listening.get()
    return cast(TaskFollower, who) if hasattr(who, "task") else None


@contextmanager
def listening(who: Listener) -> Iterator[None]:
    token = _listening.set(who)
    try:
        yield
    finally:
        _listening.reset(token)
