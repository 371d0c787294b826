"""A layer that deletes messages from the state."""

from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, Runtime
from langchain_core.messages import RemoveMessage


class Trimmer(AgentMiddleware[AgentState[Any], Any]):
    """Keeps the latest messages, and always the whole of the turn that is under way."""

    def __init__(self, *, keep: int) -> None:
        self.keep = keep

    def before_model(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        messages = state["messages"]
        # Cutting only before a request never parts a tool's result from its call.
        requests = [index for index, message in enumerate(messages) if message.type == "human"]
        fitting = [index for index in requests if len(messages) - index <= self.keep]
        cut = min(fitting or requests[-1:] or [0])
        removals = [RemoveMessage(message.id) for message in messages[:cut] if message.id]
        return {"messages": removals} if removals else None
