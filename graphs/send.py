"""`Send` starts one task for each item, however many there turn out to be."""

import operator
from typing import Annotated

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send
from typing_extensions import TypedDict


class Input(TypedDict, total=False):
    invoices: list[str]


class State(Input, total=False):
    checked: Annotated[list[str], operator.add]  # in the order sent, whichever ends first


class Job(TypedDict):
    invoice: str


def fan_out(state: State) -> list[Send]:
    return [Send("check_one", {"invoice": invoice}) for invoice in state["invoices"]]


# A task gets what was sent to it, and not the graph's state.
def check_one(state: Job) -> State:
    invoice = state["invoice"]
    return {"checked": [f"{invoice}: {'valid' if invoice.startswith('INV-') else 'not valid'}"]}


builder = StateGraph(State, input_schema=Input)
builder.add_node(check_one)
builder.add_conditional_edges(START, fan_out, ["check_one"])
builder.add_edge("check_one", END)
graph = builder.compile()
