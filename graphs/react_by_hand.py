"""What `create_agent` does, written out: a model node, a tool node, and a loop between them."""

import operator
from typing import Annotated, Any, Literal

from langchain_core.messages import AIMessage
from langgraph.graph import END, START, MessagesState, StateGraph

from graphstep.models import chat_model
from graphstep.models.tools import calculator, get_weather

MOST_CALLS = 6
TOOLS = {tool.name: tool for tool in (get_weather, calculator)}

model = chat_model().bind_tools(list(TOOLS.values()))


class State(MessagesState):
    llm_calls: Annotated[int, operator.add]


def llm(state: State) -> dict[str, Any]:
    return {"messages": [model.invoke(state["messages"])], "llm_calls": 1}


def calls(state: State) -> list[Any]:
    last = state["messages"][-1]
    return last.tool_calls if isinstance(last, AIMessage) else []


def route(state: State) -> Literal["tool calls", "done"]:
    return "tool calls" if calls(state) and state["llm_calls"] < MOST_CALLS else "done"


def tools(state: State) -> dict[str, Any]:
    # Given a whole call, a tool answers with a ToolMessage that carries the call's id.
    return {"messages": [TOOLS[call["name"]].invoke(call) for call in calls(state)]}


builder = StateGraph(State, input_schema=MessagesState)
builder.add_node(llm)
builder.add_node(tools)
builder.add_edge(START, "llm")
builder.add_conditional_edges("llm", route, {"tool calls": "tools", "done": END})
builder.add_edge("tools", "llm")
graph = builder.compile()
