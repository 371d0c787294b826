"""Hooks around every call of a tool that a watched task makes, MCP tools included."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.tools import BaseTool
from langgraph._internal._constants import CONF, CONFIG_KEY_RUNTIME, CONFIG_KEY_SEND
from langgraph.config import get_config
from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt, interrupt

from graphstep.compat.listening import listener
from graphstep.compat.patching import Function
from graphstep.compat.tool_request import ToolRequest
from graphstep.compat.watching import ToolCallWatch


def hooked_run(plain: Function) -> Function:
    def run(self: BaseTool, tool_input: Any, *arguments: Any, **options: Any) -> Any:
        if (call := _begin(self, tool_input, options)) is None:
            return plain(self, tool_input, *arguments, **options)
        if call.hold:
            call.hold.wait()
        tool = _twin(self, call.stand_in())
        tool_input, options = _overheard(call, tool_input, options)
        with call.running():
            result = plain(tool, tool_input, *arguments, **options)
        call.returned(result)
        return result

    return run


def hooked_arun(plain: Function) -> Function:
    async def arun(self: BaseTool, tool_input: Any, *arguments: Any, **options: Any) -> Any:
        if (call := _begin(self, tool_input, options)) is None:
            return await plain(self, tool_input, *arguments, **options)
        if call.hold:
            await call.hold.await_turn()
        tool = _twin(self, call.stand_in())
        tool_input, options = _overheard(call, tool_input, options)
        with call.running():
            result = await plain(tool, tool_input, *arguments, **options)
        call.returned(result)
        return result

    return arun


def _begin(tool: BaseTool, tool_input: Any, options: dict[str, Any]) -> ToolCallWatch | None:
    if (caller := listener()) is None:
        return None
    return caller.tool_call(ToolRequest(tool, tool_input, options.get("tool_call_id")))


def _overheard(
    call: ToolCallWatch, tool_input: Any, options: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Have the call told of what its tool writes to a `custom` stream that somebody reads."""
    config = options.get("config") or {}
    runtime = config.get(CONF, {}).get(CONFIG_KEY_RUNTIME)
    # Where nobody reads, LangGraph's writer is an empty function, which holds no stream.
    if runtime is None or not getattr(plain := runtime.stream_writer, "__closure__", None):
        return tool_input, options

    def writer(chunk: Any) -> None:
        call.streamed(chunk)
        plain(chunk)

    def heard(given: Any) -> Any:
        is_runtime = dataclasses.is_dataclass(given) and getattr(given, "stream_writer", 0) is plain
        return dataclasses.replace(given, stream_writer=writer) if is_runtime else given

    if isinstance(tool_input, dict):
        tool_input = {name: heard(value) for name, value in tool_input.items()}
    config = {**config, CONF: {**config[CONF], CONFIG_KEY_RUNTIME: heard(runtime)}}
    return tool_input, options | {"config": config}


def _twin(tool: BaseTool, play: Callable[[], Any] | None) -> BaseTool:
    """Make a tool whose body is `play`. LangChain checks arguments and tells callbacks as ever."""
    if play is None:
        return tool

    def run(*_: object, **__: object) -> Any:
        return play()

    async def arun(*_: object, **__: object) -> Any:
        return await asyncio.to_thread(play)  # A write to the store may need this event loop.

    return tool.model_copy(update={"_run": run, "_arun": arun, "response_format": "content"})


def ask_again(asked: Interrupt) -> None:
    """Ask a recorded question in the current task, or use up the answer that it has got."""
    try:
        interrupt(asked.value)
    except GraphInterrupt as raised:
        raise GraphInterrupt([dataclasses.replace(asked, id=raised.args[0][0].id)]) from None


def write_state(writes: Sequence[tuple[str, Any]]) -> None:
    """Write to the state as code does that goes by the current task's config."""
    get_config()[CONF][CONFIG_KEY_SEND](writes)
