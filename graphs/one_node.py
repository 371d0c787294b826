"""The smallest graph: a state, one function that reads it, and two edges."""

from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict


class Input(TypedDict, total=False):
    ticket: str


class State(Input, total=False):
    category: str


def classify(state: State) -> State:
    ticket = state["ticket"].lower()
    return {"category": "billing" if "invoice" in ticket or "发票" in ticket else "other"}


builder = StateGraph(State, input_schema=Input)
builder.add_node(classify)
builder.add_edge(START, "classify")
builder.add_edge("classify", END)
graph = builder.compile()
