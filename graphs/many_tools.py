"""Thirty tools are too many to send with every call. A first model call picks at most five."""

from langchain.agents import create_agent
from langchain.agents.middleware import LLMToolSelectorMiddleware
from langchain_core.tools import BaseTool, StructuredTool

from graphstep.models import chat_model

THINGS = ["invoice", "ticket", "shipment", "subscription", "booking", "contract"]
ACTIONS = {
    "open": "opened",
    "cancel": "cancelled",
    "archive": "archived",
    "approve": "approved",
    "export": "exported",
}


def make_tool(action: str, thing: str) -> BaseTool:
    def act(record_id: str) -> str:
        return f"The {thing} {record_id} was {ACTIONS[action]}."

    description = f"{action.capitalize()} one {thing}."
    return StructuredTool.from_function(act, name=f"{action}_{thing}", description=description)


model, cheap_model = chat_model(), chat_model(cheap=True)

graph = create_agent(
    model,
    tools=[make_tool(action, thing) for thing in THINGS for action in ACTIONS],
    middleware=[LLMToolSelectorMiddleware(model=cheap_model, max_tools=5)],
)
