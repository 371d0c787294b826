"""A model fills in a form about a ticket, and plain edges act on the form."""

from dataclasses import dataclass
from typing import Any, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from graphstep.models import chat_model

PROMPTS = {
    "before": "Sort this support ticket.",
    "after": """Sort this support ticket.
- billing: price, plan, subscription, receipt, VAT, discount, renewal, card
- technical: slow, freeze, sync, upload, blank, timeout, install, API
- other: login, password, locked, hacked, complaint, partnership
- high: outage, hacked, locked, deadline, everyone""",
}


class Verdict(BaseModel):
    """What a support ticket is about."""

    category: Literal["billing", "technical", "other"]
    urgency: Literal["low", "high"]
    summary: str = Field(description="The problem, in one sentence")


@dataclass
class Context:
    prompt: Literal["before", "after"] = "after"


class Input(TypedDict, total=False):
    ticket: str


class State(Input, total=False):
    category: str
    urgency: str
    summary: str
    reply: str
    refund_due: bool
    escalated: bool


classifier = chat_model().with_structured_output(Verdict)


def classify(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    prompt = PROMPTS[(runtime.context or Context()).prompt]
    verdict = classifier.invoke([("system", prompt), ("user", state["ticket"])])
    return dict(verdict)


def route(state: State) -> str:
    return "urgent" if state["urgency"] == "high" else state["category"]


def billing(state: State) -> State:
    return {"reply": "Our billing team has your ticket."}


def check_refund(state: State) -> State:
    signs = ("twice", "double", "refund", "重复", "两次")
    return {"refund_due": any(sign in state["ticket"].lower() for sign in signs)}


def technical(state: State) -> State:
    return {"reply": "An engineer will look into it."}


def human(state: State) -> State:
    return {"reply": "A colleague will write to you."}


def escalate(state: State) -> State:
    return {"escalated": True}


builder = StateGraph(State, context_schema=Context, input_schema=Input)
builder.add_node(classify)
builder.add_sequence([billing, check_refund])
builder.add_node(technical)
builder.add_sequence([human, escalate])
builder.add_edge(START, "classify")
builder.add_conditional_edges(
    "classify",
    route,
    {"billing": "billing", "technical": "technical", "other": "human", "urgent": "human"},
)
builder.add_edge("check_refund", END)
builder.add_edge("technical", END)
builder.add_edge("escalate", END)
graph = builder.compile()
