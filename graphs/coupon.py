"""A rule that must hold is an edge: no path reaches the coupon without the check."""

from typing import Literal

from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict

BLACKLIST = {"U666"}


class State(TypedDict, total=False):
    user_id: str
    amount: int
    passed: bool
    result: str


def check_blacklist(state: State) -> State:
    # Any key of the state can come in with the input. This overwrites a forged `passed`.
    return {"passed": state["user_id"] not in BLACKLIST}


def route(state: State) -> Literal["passed", "blocked"]:
    return "passed" if state["passed"] else "blocked"


def send_coupon(state: State) -> State:
    return {"result": f"Sent a coupon worth {state['amount']} to {state['user_id']}."}


def reject(state: State) -> State:
    return {"result": f"No coupon: {state['user_id']} is on the blacklist."}


builder = StateGraph(State)
builder.add_node(check_blacklist)
builder.add_node(send_coupon)
builder.add_node(reject)
builder.add_edge(START, "check_blacklist")
builder.add_conditional_edges(
    "check_blacklist", route, {"passed": "send_coupon", "blocked": "reject"}
)
builder.add_edge("send_coupon", END)
builder.add_edge("reject", END)
graph = builder.compile()
