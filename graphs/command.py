"""A `Command` updates the state and chooses the next node in one go."""

from typing import Literal

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command
from typing_extensions import TypedDict

AUTOMATIC_UP_TO = 100


class Input(TypedDict, total=False):
    amount: float


class State(Input, total=False):
    automatic: bool
    result: str


# No edge leaves this node. Its annotation is what tells the diagram where it can go.
def check(state: State) -> Command[Literal["auto_refund", "need_approval"]]:
    if state["amount"] <= AUTOMATIC_UP_TO:
        return Command(update={"automatic": True}, goto="auto_refund")
    return Command(update={"automatic": False}, goto="need_approval")


def auto_refund(state: State) -> State:
    return {"result": f"Refunded {state['amount']}."}


def need_approval(state: State) -> State:
    return {"result": f"A refund of {state['amount']} needs a manager's approval."}


builder = StateGraph(State, input_schema=Input)
builder.add_node(check)
builder.add_node(auto_refund)
builder.add_node(need_approval)
builder.add_edge(START, "check")
builder.add_edge("auto_refund", END)
builder.add_edge("need_approval", END)
graph = builder.compile()
