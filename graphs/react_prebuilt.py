"""The same loop with two ready parts: `ToolNode` runs the calls, `tools_condition` routes."""

import operator
from typing import Annotated, Any

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from graphstep.models import chat_model
from graphstep.models.tools import calculator, get_weather

MOST_CALLS = 6
TOOLS = [get_weather, calculator]

model = chat_model()


class State(MessagesState):
    llm_calls: Annotated[int, operator.add]


def llm(state: State) -> dict[str, Any]:
    # The last call may not use a tool, so it has to answer and the loop ends.
    choice = "none" if state["llm_calls"] >= MOST_CALLS - 1 else "auto"
    reply = model.bind_tools(TOOLS, tool_choice=choice).invoke(state["messages"])
    return {"messages": [reply], "llm_calls": 1}


builder = StateGraph(State, input_schema=MessagesState)
builder.add_node(llm)
builder.add_node("tools", ToolNode(TOOLS))
builder.add_edge(START, "llm")
builder.add_conditional_edges("llm", tools_condition)
builder.add_edge("tools", "llm")
graph = builder.compile()
