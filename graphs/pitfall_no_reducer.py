"""A mistake: `messages` has no reducer, so each node's message replaces the conversation."""

from typing import Any

from langchain_core.messages import AnyMessage
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from typing_extensions import TypedDict

from graphstep.models import chat_model
from graphstep.models.tools import get_weather

model = chat_model().bind_tools([get_weather])


class State(TypedDict):
    messages: list[AnyMessage]  # the fix: Annotated[list[AnyMessage], add_messages]


def llm(state: State) -> dict[str, Any]:
    return {"messages": [model.invoke(state["messages"])]}


builder = StateGraph(State)
builder.add_node(llm)
builder.add_node("tools", ToolNode([get_weather]))
builder.add_edge(START, "llm")
builder.add_conditional_edges("llm", tools_condition)
builder.add_edge("tools", "llm")
graph = builder.compile()
