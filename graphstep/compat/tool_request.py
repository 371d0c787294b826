"""What a tool is called with: the caller's own arguments, and those that LangGraph injects."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.tools import BaseTool
from langgraph.store.base import BaseStore
from pydantic import BaseModel


class ToolRequest:
    def __init__(self, tool: BaseTool, tool_input: Any, call_id: str | None) -> None:
        self.tool = tool
        self.name = tool.name
        self.call_id = call_id
        """The id that a model gave the call, if a model asked for it."""
        self._input = tool_input
        self.arguments = _own(tool, tool_input) if isinstance(tool_input, dict) else tool_input
        """The arguments that were not injected."""

    @cached_property
    def state(self) -> Mapping[str, Any]:
        """The graph's whole state, if the tool is given that."""
        return next(filter(None, map(_state_in, self._injected.values())), {})

    @property
    def other_injected(self) -> dict[str, Any]:
        """The injected arguments but for the whole state, the runtime and the store."""
        return {
            name: value
            for name, value in self._injected.items()
            if not (_state_in(value) or _is_runtime(value) or isinstance(value, BaseStore))
        }

    @property
    def is_remote(self) -> bool:
        """Whether an MCP server runs it, which cannot see the state."""
        return any("mcp" in getattr(each, "__module__", "") for each in self.bodies)

    @property
    def bodies(self) -> list[Callable[..., Any]]:
        """The functions that do the tool's work."""
        given = [getattr(self.tool, name, None) for name in ("func", "coroutine")]
        return [self.tool._run, self.tool._arun, *filter(callable, given)]

    @property
    def _injected(self) -> dict[str, Any]:
        given = self._input if isinstance(self._input, dict) else {}
        return {name: value for name, value in given.items() if name not in self.arguments}


def holds_messages(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], BaseMessage)


def _own(tool: BaseTool, arguments: dict[str, Any]) -> dict[str, Any]:
    if hasattr(tool, "_filter_injected_args"):
        return tool._filter_injected_args(arguments)
    asked = getattr(tool.tool_call_schema, "model_fields", arguments)
    return {name: value for name, value in arguments.items() if name in asked}


def _is_runtime(value: object) -> bool:
    return hasattr(value, "stream_writer")


def _state_in(value: Any) -> Mapping[str, Any]:
    """A `ToolRuntime` holds the state. Another argument is taken for it if it has the messages."""
    state = getattr(value, "state", None) if _is_runtime(value) else value
    if isinstance(state, BaseModel) or hasattr(state, "__dataclass_fields__"):
        state = getattr(state, "__dict__", {})
    if not isinstance(state, Mapping):
        return {}
    return state if _is_runtime(value) or any(map(holds_messages, state.values())) else {}
