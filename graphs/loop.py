"""A conditional edge that leads back makes a loop."""

from typing import Literal

from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict


class Input(TypedDict, total=False):
    topic: str


class State(Input, total=False):
    draft: str
    tries: int


def write(state: State) -> State:
    draft = state.get("draft", f"{state['topic']}:")
    return {"draft": f"{draft} One more point.", "tries": state.get("tries", 0) + 1}


def review(state: State) -> Literal["good", "too short"]:
    return "good" if state["draft"].count("point.") >= 3 else "too short"


builder = StateGraph(State, input_schema=Input)
builder.add_node(write)
builder.add_edge(START, "write")
builder.add_conditional_edges("write", review, {"good": END, "too short": "write"})
graph = builder.compile()
