"""The coupon, with its input checked first and an audit record that no path can skip."""

from typing import Literal

from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict

BLACKLIST = {"U666"}


class Input(TypedDict, total=False):
    user_id: str
    amount: int


class State(Input, total=False):
    problem: str
    result: str
    record: str


def validate(state: State) -> State:
    amount = state.get("amount")
    if not state.get("user_id"):
        return {"problem": "the user id is missing"}
    if amount is None:
        return {"problem": "the amount is missing"}
    if not isinstance(amount, int | float) or amount <= 0:
        return {"problem": f"the amount must be a number above 0, not {amount!r}"}
    return {"problem": ""}


def check_blacklist(state: State) -> State:
    listed = state["user_id"] in BLACKLIST
    return {"problem": f"{state['user_id']} is on the blacklist" if listed else ""}


def route(state: State) -> Literal["ok", "refused"]:
    return "refused" if state["problem"] else "ok"


def send_coupon(state: State) -> State:
    return {"result": f"Sent a coupon worth {state['amount']} to {state['user_id']}."}


def reject(state: State) -> State:
    return {"result": f"No coupon: {state['problem']}."}


def audit(state: State) -> State:
    return {"record": f"{state.get('user_id') or 'Nobody'} asked. {state['result']}"}


builder = StateGraph(State, input_schema=Input)
builder.add_node(validate)
builder.add_node(check_blacklist)
builder.add_node(send_coupon)
builder.add_node(reject)
builder.add_node(audit)
builder.add_edge(START, "validate")
builder.add_conditional_edges("validate", route, {"ok": "check_blacklist", "refused": "reject"})
builder.add_conditional_edges("check_blacklist", route, {"ok": "send_coupon", "refused": "reject"})
builder.add_edge("send_coupon", "audit")
builder.add_edge("reject", "audit")
builder.add_edge("audit", END)
graph = builder.compile()
