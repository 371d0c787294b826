"""A router reads the state and returns a label. The path map says where each label leads."""

from typing import Literal

from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict

Category = Literal["billing", "refund", "other"]


class Input(TypedDict, total=False):
    ticket: str


class State(Input, total=False):
    category: Category
    reply: str


def classify(state: State) -> State:
    ticket = state["ticket"].lower()
    if "invoice" in ticket or "发票" in ticket:
        return {"category": "billing"}
    return {"category": "refund" if "refund" in ticket or "退款" in ticket else "other"}


def route(state: State) -> Category:
    return state["category"]


def billing(state: State) -> State:
    return {"reply": "We will send your invoice today."}


def refund(state: State) -> State:
    return {"reply": "Your refund is being looked at."}


def human(state: State) -> State:
    return {"reply": "A colleague will write to you."}


builder = StateGraph(State, input_schema=Input)
builder.add_node(classify)
builder.add_node(billing)
builder.add_node(refund)
builder.add_node(human)
builder.add_edge(START, "classify")
builder.add_conditional_edges(
    "classify", route, {"billing": "billing", "refund": "refund", "other": "human"}
)
builder.add_edge("billing", END)
builder.add_edge("refund", END)
builder.add_edge("human", END)
graph = builder.compile()
