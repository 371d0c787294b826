"""`interrupt()` holds a run until a person answers, even across a restart.

Outside the debugger, compile this with a checkpointer and run it with a `thread_id`.
"""

from typing import Literal

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt
from typing_extensions import TypedDict

PRICES = {"A100": 59, "B123": 99, "C777": 6578}
AUTOMATIC_UP_TO = 100
YES = {"approve", "yes", "true", "同意"}
NO = {"reject", "no", "false", "拒绝"}


class Input(TypedDict, total=False):
    order_id: str


class State(Input, total=False):
    amount: int
    decision: Literal["approve", "reject"]
    result: str


def look_up(state: State) -> State:
    if state["order_id"] not in PRICES:
        raise ValueError(f"There is no order {state['order_id']}. Try {', '.join(PRICES)}.")
    return {"amount": PRICES[state["order_id"]]}


def tier(state: State) -> Literal["small", "large"]:
    return "small" if state["amount"] <= AUTOMATIC_UP_TO else "large"


def ask_manager(state: State) -> State:
    # The node starts again from its first line once it is answered, so it must do nothing
    # before `interrupt()` that may not happen twice. That is why `refund` is another node.
    question = f"Refund {state['amount']} on order {state['order_id']}? Answer approve or reject."
    answer = interrupt(question)
    while (word := str(answer).strip().lower()) not in YES | NO:
        answer = interrupt(f"{answer!r} is not a decision. {question}")
    return {"decision": "approve" if word in YES else "reject"}


def follow_decision(state: State) -> Literal["approve", "reject"]:
    return state["decision"]


def refund(state: State) -> State:
    return {"result": f"Refunded {state['amount']} on order {state['order_id']}."}


def console(state: State) -> State:
    return {"result": f"Sorry, we cannot refund order {state['order_id']}. Here is a coupon."}


builder = StateGraph(State, input_schema=Input)
builder.add_node(look_up)
builder.add_node(ask_manager)
builder.add_node(refund)
builder.add_node(console)
builder.add_edge(START, "look_up")
builder.add_conditional_edges("look_up", tier, {"small": "refund", "large": "ask_manager"})
builder.add_conditional_edges(
    "ask_manager", follow_decision, {"approve": "refund", "reject": "console"}
)
builder.add_edge("refund", END)
builder.add_edge("console", END)
graph = builder.compile()
