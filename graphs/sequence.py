"""Two nodes in a row. Each returns only the key that it changes."""

from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict


class Input(TypedDict, total=False):
    ticket: str


class State(Input, total=False):
    category: str
    reply: str


def classify(state: State) -> State:
    ticket = state["ticket"].lower()
    about_billing = "invoice" in ticket or "发票" in ticket
    return {"category": "billing" if about_billing else "other"}


def draft(state: State) -> State:
    team = "billing" if state["category"] == "billing" else "support"
    return {"reply": f"Thank you for writing. Our {team} team will answer today."}


builder = StateGraph(State, input_schema=Input)
builder.add_node(classify)
builder.add_node(draft)
builder.add_edge(START, "classify")
builder.add_edge("classify", "draft")
builder.add_edge("draft", END)
graph = builder.compile()
