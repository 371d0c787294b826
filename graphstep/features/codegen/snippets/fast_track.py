"""A layer that jumps to the tools."""

from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, Runtime, hook_config
from langchain_core.messages import AIMessage, ToolCall


class FastTrack(AgentMiddleware[AgentState[Any], Any]):
    """Skips the remaining `after_model` hooks when a reply has a call with no large number.

    The reply's other tool calls go along with it.
    """

    def __init__(self, *, up_to: int) -> None:
        self.up_to = up_to

    @hook_config(can_jump_to=["tools"])
    def after_model(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        reply = state["messages"][-1]
        calls = reply.tool_calls if isinstance(reply, AIMessage) else []
        return {"jump_to": "tools"} if any(map(self._is_small, calls)) else None

    def _is_small(self, call: ToolCall) -> bool:
        numbers = [value for value in call["args"].values() if isinstance(value, int | float)]
        return all(number <= self.up_to for number in numbers)
