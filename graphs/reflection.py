"""Answer cheaply, have a critic judge the answer, and spend more only if it objects."""

from typing import Any, Literal

from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from pydantic import BaseModel

from graphstep.models import chat_model
from graphstep.models.tools import calculator, get_weather

MOST_REVISIONS = 2


class Critique(BaseModel):
    """Whether an answer fully meets the request."""

    approved: bool
    feedback: str


class State(MessagesState):
    draft: str
    approved: bool
    feedback: str
    revisions: int


model = chat_model()
critic = model.with_structured_output(Critique)
reviser = create_agent(model, [get_weather, calculator])


def answer(state: State) -> dict[str, Any]:
    return {"draft": model.invoke(state["messages"]).text, "revisions": 0}  # with no tools


def reflect(state: State) -> dict[str, Any]:
    prompt = f"Judge the next message as an answer to: {state['messages'][-1].text}"
    return dict(critic.invoke([("system", prompt), HumanMessage(state["draft"])]))


def route(state: State) -> Literal["revise", "finish"]:
    return "finish" if state["approved"] or state["revisions"] >= MOST_REVISIONS else "revise"


def revise(state: State) -> dict[str, Any]:
    advice = {"role": "system", "content": f"A critic turned down a draft: {state['feedback']}"}
    revised = reviser.invoke({"messages": [advice, *state["messages"]]})
    return {"draft": revised["messages"][-1].text, "revisions": state["revisions"] + 1}


def finish(state: State) -> dict[str, Any]:
    return {"messages": [("ai", state["draft"])]}


builder = StateGraph(State, input_schema=MessagesState)
builder.add_sequence([answer, reflect])
builder.add_node(revise)
builder.add_node(finish)
builder.add_edge(START, "answer")
builder.add_conditional_edges("reflect", route)
builder.add_edge("revise", "reflect")
builder.add_edge("finish", END)
graph = builder.compile()
