"""A mistake: no edge leads back from the tools, so the model never reads their result."""

from typing import Any

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from graphstep.models import chat_model
from graphstep.models.tools import get_weather

model = chat_model().bind_tools([get_weather])


def llm(state: MessagesState) -> dict[str, Any]:
    return {"messages": [model.invoke(state["messages"])]}


builder = StateGraph(MessagesState)
builder.add_node(llm)
builder.add_node("tools", ToolNode([get_weather]))
builder.add_edge(START, "llm")
builder.add_conditional_edges("llm", tools_condition)
# The fix: builder.add_edge("tools", "llm")
graph = builder.compile()
