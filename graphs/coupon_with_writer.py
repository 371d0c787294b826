"""An agent called inside a node: the graph keeps the rule, and the model only words the note."""

from typing import Literal

from langchain.agents import create_agent
from langgraph.graph import END, START, StateGraph
from typing_extensions import TypedDict

from graphstep.models import chat_model
from graphstep.models.tools import coupon_terms

BLACKLIST = {"U666"}

writer = create_agent(chat_model(), [coupon_terms], system_prompt="You write short, warm notes.")


class Input(TypedDict, total=False):
    user_id: str
    amount: int


class State(Input, total=False):
    passed: bool
    note: str
    result: str


def check_blacklist(state: State) -> State:
    return {"passed": state["user_id"] not in BLACKLIST}


def route(state: State) -> Literal["passed", "blocked"]:
    return "passed" if state["passed"] else "blocked"


def write_note(state: State) -> State:
    # The agent has a state of its own. This node translates on the way in and on the way out.
    request = (
        "Check the coupon terms, then write to the customer"
        f" that a coupon worth {state['amount']} is on its way."
    )
    answer = writer.invoke({"messages": [{"role": "user", "content": request}]})
    return {"note": answer["messages"][-1].text}


def send_coupon(state: State) -> State:
    return {"result": f"Sent a coupon worth {state['amount']} to {state['user_id']}."}


def reject(state: State) -> State:
    return {"result": f"No coupon: {state['user_id']} is on the blacklist."}


builder = StateGraph(State, input_schema=Input)
builder.add_node(check_blacklist)
builder.add_sequence([write_note, send_coupon])
builder.add_node(reject)
builder.add_edge(START, "check_blacklist")
builder.add_conditional_edges(
    "check_blacklist", route, {"passed": "write_note", "blocked": "reject"}
)
builder.add_edge("send_coupon", END)
builder.add_edge("reject", END)
graph = builder.compile()
