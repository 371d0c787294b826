"""A layer with both agent hooks and both wrap hooks."""

import time
from collections.abc import Awaitable, Callable
from typing import Any, NotRequired

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    ModelResponse,
    Runtime,
    ToolCallRequest,
)
from langchain_core.messages import BaseMessage, ToolMessage
from langgraph.types import Command


class TimerState(AgentState[Any]):
    started_at: NotRequired[float]
    seconds: NotRequired[float]


class Timer(AgentMiddleware[TimerState, Any]):
    """Puts the run's duration in `seconds`, and each call's in its message's metadata."""

    state_schema = TimerState

    def before_agent(self, state: TimerState, runtime: Runtime[Any]) -> dict[str, Any]:
        return {"started_at": time.time()}

    def after_agent(self, state: TimerState, runtime: Runtime[Any]) -> dict[str, Any]:
        # A layer before this one may have jumped over `before_agent`.
        now = time.time()
        return {"seconds": round(now - state.get("started_at", now), 3)}

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse]
    ) -> ModelResponse:
        start = time.perf_counter()
        response = handler(request)
        self._stamp(start, *response.result)
        return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse]],
    ) -> ModelResponse:
        start = time.perf_counter()
        response = await handler(request)
        self._stamp(start, *response.result)
        return response

    def wrap_tool_call(
        self,
        request: ToolCallRequest,
        handler: Callable[[ToolCallRequest], ToolMessage | Command[Any]],
    ) -> ToolMessage | Command[Any]:
        start = time.perf_counter()
        result = handler(request)
        self._stamp(start, result)
        return result

    async def awrap_tool_call(
        self,
        request: ToolCallRequest,
        handler: Callable[[ToolCallRequest], Awaitable[ToolMessage | Command[Any]]],
    ) -> ToolMessage | Command[Any]:
        start = time.perf_counter()
        result = await handler(request)
        self._stamp(start, result)
        return result

    def _stamp(self, start: float, *results: object) -> None:
        for result in results:
            if isinstance(result, BaseMessage):
                result.response_metadata["seconds"] = round(time.perf_counter() - start, 3)
