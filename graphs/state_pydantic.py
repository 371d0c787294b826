"""State as a pydantic model: it is converted and checked on its way into each node."""

from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel


class State(BaseModel):
    amount: float


def double(state: State) -> dict[str, float]:
    return {"amount": state.amount * 2}  # "10" has become 10.0, and "ten" never gets here


builder = StateGraph(State)
builder.add_node(double)
builder.add_edge(START, "double")
builder.add_edge("double", END)
graph = builder.compile()
