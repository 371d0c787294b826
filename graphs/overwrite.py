"""A mistake: without a reducer, each write replaces the value that was there."""

from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict


class State(TypedDict, total=False):
    notes: list[str]  # the fix: Annotated[list[str], operator.add]
    steps: int  # the fix: Annotated[int, operator.add]


def draft(state: State) -> State:
    return {"notes": ["drafted"], "steps": 1}


def revise(state: State) -> State:
    return {"notes": ["revised"], "steps": 1}


builder = StateGraph(State)
builder.add_sequence([draft, revise])
builder.add_edge(START, "draft")
builder.add_edge("revise", END)
graph = builder.compile()
