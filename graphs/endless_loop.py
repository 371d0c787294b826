"""A mistake: a loop whose way out is never taken. The recursion limit ends it."""

from typing import Literal

from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict


class Input(TypedDict, total=False):
    topic: str


class State(Input, total=False):
    draft: str
    tries: int


def write(state: State) -> State:
    draft = f"{state['topic']}:"  # the bug: it starts afresh, so the draft never grows
    return {"draft": f"{draft} One more point.", "tries": state.get("tries", 0) + 1}


def review(state: State) -> Literal["good", "too short"]:
    return "good" if state["draft"].count("point.") >= 3 else "too short"


builder = StateGraph(State, input_schema=Input)
builder.add_node(write)
builder.add_edge(START, "write")
builder.add_conditional_edges("write", review, {"good": END, "too short": "write"})
graph = builder.compile().with_config(recursion_limit=5)
