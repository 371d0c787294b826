"""An agent added as a node. It shares `messages` with the graph, so nothing is translated."""

from typing import Any, Literal

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.graph import END, START, MessagesState, StateGraph

from graphstep.models import chat_model
from graphstep.models.tools import look_up_order

BLACKLIST = {"U666"}


class Input(MessagesState):
    user_id: str


class State(Input):
    passed: bool


def check_blacklist(state: State) -> dict[str, Any]:
    return {"passed": state["user_id"] not in BLACKLIST}


def route(state: State) -> Literal["passed", "blocked"]:
    return "passed" if state["passed"] else "blocked"


def reject(state: State) -> dict[str, Any]:
    return {"messages": [AIMessage("Sorry, this account cannot use the assistant.")]}


assistant = create_agent(chat_model(), [look_up_order], system_prompt="You help with orders.")

builder = StateGraph(State, input_schema=Input)
builder.add_node(check_blacklist)
builder.add_node("assistant", assistant)
builder.add_node(reject)
builder.add_edge(START, "check_blacklist")
builder.add_conditional_edges(
    "check_blacklist", route, {"passed": "assistant", "blocked": "reject"}
)
builder.add_edge("assistant", END)
builder.add_edge("reject", END)
graph = builder.compile()
