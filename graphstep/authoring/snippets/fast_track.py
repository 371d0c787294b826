"""A layer that jumps to the tools."""

from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, Runtime, hook_config
from langchain_core.messages import AIMessage


class FastTrack(AgentMiddleware[AgentState[Any], Any]):
    """Skips the remaining `after_model` hooks when a reply calls a trusted tool.

    The reply's other tool calls go along with it.
    """

    def __init__(self, *, trusted: list[str]) -> None:
        self.trusted = trusted

    @hook_config(can_jump_to=["tools"])
    def after_model(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        reply = state["messages"][-1]
        calls = reply.tool_calls if isinstance(reply, AIMessage) else []
        return {"jump_to": "tools"} if any(call["name"] in self.trusted for call in calls) else None
