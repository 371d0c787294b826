"""State as a dataclass: attributes and defaults, and still no check of types."""

from dataclasses import dataclass

from langgraph.graph import END, START, StateGraph


@dataclass
class State:
    amount: float = 1


def double(state: State) -> dict[str, float]:
    return {"amount": state.amount * 2}


builder = StateGraph(State)
builder.add_node(double)
builder.add_edge(START, "double")
builder.add_edge("double", END)
graph = builder.compile()
