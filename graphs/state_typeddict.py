"""State as a `TypedDict`: a plain dict, whose types nothing checks when it runs."""

from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict


class State(TypedDict):
    amount: float


def double(state: State) -> State:
    return {"amount": state["amount"] * 2}  # given the text "10", this is "1010"


builder = StateGraph(State)
builder.add_node(double)
builder.add_edge(START, "double")
builder.add_edge("double", END)
graph = builder.compile()
