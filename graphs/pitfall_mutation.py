"""A mistake: a node changes the state in place, and so goes round the reducer and the record."""

from typing import Any

from langchain_core.messages import SystemMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from graphstep.models import chat_model
from graphstep.models.tools import get_weather

model = chat_model().bind_tools([get_weather])


def llm(state: MessagesState) -> dict[str, Any]:
    # The fix: model.invoke([SystemMessage(...), *state["messages"]])
    state["messages"].insert(0, SystemMessage("You answer questions about the weather."))
    return {"messages": [model.invoke(state["messages"])]}


builder = StateGraph(MessagesState)
builder.add_node(llm)
builder.add_node("tools", ToolNode([get_weather]))
builder.add_edge(START, "llm")
builder.add_conditional_edges("llm", tools_condition)
builder.add_edge("tools", "llm")
graph = builder.compile()
