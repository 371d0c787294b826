"""A state that a careless editor would change."""

from dataclasses import dataclass

from langchain_core.messages import HumanMessage
from langgraph.graph import START, MessagesState, StateGraph


@dataclass
class Order:
    id: int
    price: float
    note: str


class State(MessagesState, total=False):
    order: Order
    letter: str
    count: int
    seen: str


def fill(state):
    messages = [HumanMessage(f"line {number}") for number in range(1000)]
    return {
        "order": Order(2**60 + 1, 1.0, "old"),
        "letter": "a\r\nb",
        "count": 1,
        "messages": messages,
    }


def report(state):
    lines = [message.content for message in state["messages"]]
    return {"seen": f"{state['order']} {state['letter']!r} {len(lines)} {lines[:2]} {lines[-2:]}"}


graph = StateGraph(State).add_sequence([fill, report]).add_edge(START, "fill").compile()
