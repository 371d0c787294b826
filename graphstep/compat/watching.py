"""What the hooks in this package ask of the engine, and how they find it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any, Protocol
from uuid import UUID

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langgraph.checkpoint.base import BaseCheckpointSaver

from graphstep.compat.model_settings import ModelSettings
from graphstep.compat.tool_request import ToolRequest


class Halted(BaseException):
    """Unwinds a run that was stopped.

    It is no `Exception`, so that a node's `except Exception` starts no fallback.
    """


class Pass(Protocol):
    """A place at the gate."""

    def when_released(self, callback: Callable[[], None]) -> None: ...

    def wait(self) -> None: ...

    async def await_turn(self) -> None: ...


class ModelCallWatch(Protocol):
    """One call of a chat model. `hold` is waited for first, if there is one."""

    @property
    def hold(self) -> Pass | None: ...

    def stand_in(self) -> ChatResult | None:
        """The reply to use without asking the model, if there is one."""

    def ended(self, result: ChatResult | BaseException) -> None:
        """A result is a `Reply`, which `stand_in` may give back to have it streamed again."""


class ToolCallWatch(Protocol):
    """One call of a tool. `hold` is waited for first, if there is one."""

    @property
    def hold(self) -> Pass | None: ...

    def stand_in(self) -> Callable[[], Any] | None:
        """What to call in the place of the tool's own code, if anything."""

    def running(self) -> AbstractContextManager[None]:
        """The call is made in this block, and its error comes out through it."""

    def streamed(self, chunk: object) -> None:
        """The tool has written to the `custom` stream."""

    def returned(self, result: object) -> None: ...


class Caller(Protocol):
    """Whatever may start a graph: an execution, or a task."""

    ended: bool
    abandoned: bool
    """It was stopped in mid-work. Its thread may run on, and must start nothing new."""

    @property
    def saver(self) -> BaseCheckpointSaver[Any] | None:
        """The checkpointer for the graphs that it starts. A program's graphs keep their own."""

    def shield(self, own: Any) -> Any:
        """What a graph is to use for a checkpointer or a store of its own."""

    def held_seconds(self) -> float:
        """For how long the debugger has kept it from working."""

    def open_frame(self, loop: Any) -> Any:
        """The `FrameWatch` for a `WatchedLoop` that this caller has started."""

    def on_wake(self, callback: Callable[[float], None]) -> None:
        """Have `callback` told the length of each hold, as that ends."""

    def model_call(
        self, model: str, messages: Sequence[BaseMessage], settings: ModelSettings
    ) -> ModelCallWatch | None: ...

    def tool_call(self, request: ToolRequest) -> ToolCallWatch | None: ...

    def heard_token(self, call: UUID, token: object, chunk: object) -> None: ...


class TaskWatch(Caller, Pass, Protocol):
    def retried(self, error: Exception) -> None: ...

    def goes_on(self) -> None:
        """Its code is about to run on the calling thread again."""

    def blocks_on(self, other: Any) -> None:
        """Its thread does nothing but wait for that task or frame."""

    def finish(self, error: BaseException | None) -> None: ...


current: ContextVar[Caller | None] = ContextVar("graphstep_caller", default=None)


def watching() -> Caller | None:
    """The watched task that this code runs for, if any."""
    caller = current.get()
    return None if caller is None or caller.ended else caller


def starting() -> Caller | None:
    """The watched task that is about to start a graph, a model or a tool. A stopped one raises."""
    if (caller := current.get()) is not None and caller.abandoned:
        raise Halted
    return watching()
