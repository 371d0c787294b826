"""Two nodes run in the same superstep, and a third waits for both."""

import operator
from typing import Annotated

from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict


class Input(TypedDict, total=False):
    question: str


class State(Input, total=False):
    found: Annotated[list[str], operator.add]  # both searches write here at once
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
builder.add_edge(["search_kb", "query_db"], "merge")  # a join: it waits for all of these
builder.add_edge("merge", END)
graph = builder.compile()
