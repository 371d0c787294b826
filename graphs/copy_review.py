"""A person edits a draft in the middle of a workflow: a pause that is not a tool call."""

from typing import Literal

from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel
from typing_extensions import TypedDict

from graphstep.models import chat_model

BANNED = ("guaranteed", "risk-free", "miracle")


@tool
def check_claims(text: str) -> str:
    """Check a text for claims that an advert may not make."""
    found = [word for word in BANNED if word in text.lower()]
    return f"Not allowed: {', '.join(found)}." if found else "Every claim is fine."


class Review(BaseModel):
    """Whether a text may be published."""

    approved: bool
    reason: str


model = chat_model()
reviewer = create_agent(model, [check_claims], response_format=Review)


class Input(TypedDict, total=False):
    brief: str


class State(Input, total=False):
    text: str
    objection: str
    published: str


def draft(state: State) -> State:
    return {"text": model.invoke(f"Write a short advert saying {state['brief']}").text}


def edit(state: State) -> State:
    question = "Answer ok to keep this text, or give a better one."
    objection = state.get("objection", "")
    answer = interrupt(f"{objection} {question}\n\n{state['text']}".strip())
    return {} if str(answer).strip().lower() == "ok" else {"text": str(answer)}


def compliance(state: State) -> State:
    request = f"Check the claims in “{state['text']}”"
    review = reviewer.invoke({"messages": [{"role": "user", "content": request}]})
    verdict = review["structured_response"]
    return {"objection": "" if verdict.approved else verdict.reason or "Not approved."}


def route(state: State) -> Literal["approved", "objection"]:
    return "objection" if state["objection"] else "approved"


def publish(state: State) -> State:
    return {"published": state["text"]}


builder = StateGraph(State, input_schema=Input)
builder.add_sequence([draft, edit, compliance])
builder.add_node(publish)
builder.add_edge(START, "draft")
builder.add_conditional_edges("compliance", route, {"approved": "publish", "objection": "edit"})
builder.add_edge("publish", END)
graph = builder.compile()
