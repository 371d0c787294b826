"""A mistake: two nodes write one key in the same superstep, and it has no reducer."""

from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict


class Input(TypedDict, total=False):
    question: str


class State(Input, total=False):
    found: list[str]  # the fix: Annotated[list[str], operator.add]
    answer: str


def search_kb(state: State) -> State:
    return {"found": [f"a help article on “{state['question']}”"]}


def query_db(state: State) -> State:
    return {"found": [f"an earlier ticket on “{state['question']}”"]}


def merge(state: State) -> State:
    return {"answer": f"I found {' and '.join(state['found'])}."}


builder = StateGraph(State, input_schema=Input)
builder.add_node(search_kb)
builder.add_node(query_db)
builder.add_node(merge)
builder.add_edge(START, "search_kb")
builder.add_edge(START, "query_db")
builder.add_edge(["search_kb", "query_db"], "merge")
builder.add_edge("merge", END)
graph = builder.compile()
