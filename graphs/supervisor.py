"""A supervisor reads the work so far, and sends the job on with `Command(goto=...)`."""

import operator
from typing import Annotated, Literal

from langchain.agents import create_agent
from langgraph.graph import START, StateGraph
from langgraph.types import Command
from pydantic import BaseModel
from typing_extensions import TypedDict

from graphstep.models import chat_model
from graphstep.models.tools import get_weather

MOST_TURNS = 6
PROMPT = """Choose who works next, or finish once the task is done.
- researcher: finds facts, such as the weather
- writer: writes a note from the facts"""


class Choice(BaseModel):
    """Who works next."""

    next: Literal["researcher", "writer", "finish"]


class Input(TypedDict, total=False):
    task: str


class State(Input, total=False):
    reports: Annotated[list[str], operator.add]


model = chat_model()
chooser = model.with_structured_output(Choice)
research_agent = create_agent(model, [get_weather], system_prompt="You only find facts.")


def briefing(state: State) -> str:
    return "\n".join([state["task"], *state["reports"]])


def supervisor(state: State) -> Command[Literal["researcher", "writer", "__end__"]]:
    choice = dict(chooser.invoke([("system", PROMPT), ("user", briefing(state))]))["next"]
    done = choice == "finish" or len(state["reports"]) >= MOST_TURNS
    return Command(goto="__end__" if done else choice)


def researcher(state: State) -> State:
    found = research_agent.invoke({"messages": [{"role": "user", "content": state["task"]}]})
    return {"reports": [f"researcher: {found['messages'][-1].text}"]}


def writer(state: State) -> State:
    note = model.invoke([("system", "You write short notes."), ("user", briefing(state))])
    return {"reports": [f"writer: {note.text}"]}


builder = StateGraph(State, input_schema=Input)
builder.add_node(supervisor)
builder.add_node(researcher)
builder.add_node(writer)
builder.add_edge(START, "supervisor")
builder.add_edge("researcher", "supervisor")
builder.add_edge("writer", "supervisor")
graph = builder.compile()
