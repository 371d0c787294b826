"""A reducer says how a node's write joins the value that is already there."""

import operator
from typing import Annotated

from langchain_core.messages import AIMessage, AnyMessage
from langgraph.graph import END, START, StateGraph, add_messages
from typing_extensions import TypedDict


class State(TypedDict, total=False):
    messages: Annotated[list[AnyMessage], add_messages]  # appends, or replaces by id
    notes: Annotated[list[str], operator.add]  # joins the lists
    cost: Annotated[float, operator.add]  # sums


def draft(state: State) -> State:
    return {
        "messages": [AIMessage("We got your message.", id="reply")],
        "notes": ["drafted"],
        "cost": 0.01,
    }


def revise(state: State) -> State:
    # The id is the first draft's, so this one takes its place.
    return {
        "messages": [AIMessage("Thank you! Your invoice is on its way.", id="reply")],
        "notes": ["revised"],
        "cost": 0.02,
    }


builder = StateGraph(State)
builder.add_node(draft)
builder.add_node(revise)
builder.add_edge(START, "draft")
builder.add_edge("draft", "revise")
builder.add_edge("revise", END)
graph = builder.compile()
