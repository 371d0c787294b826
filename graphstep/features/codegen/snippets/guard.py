"""A layer that jumps to the end."""

from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, Runtime, hook_config
from langchain_core.messages import AIMessage


class Guard(AgentMiddleware[AgentState[Any], Any]):
    """Ends the run with a fixed reply when the latest request has one of the words."""

    def __init__(self, *, words: list[str], reply: str) -> None:
        self.words = words
        self.reply = reply

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        requests = [message.text for message in state["messages"] if message.type == "human"]
        if requests and any(word.casefold() in requests[-1].casefold() for word in self.words):
            return {"messages": [AIMessage(self.reply)], "jump_to": "end"}
        return None
