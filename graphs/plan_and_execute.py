"""Plan first, then work through the plan one step at a time."""

from typing import Any, Literal

from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from pydantic import BaseModel, Field

from graphstep.models import chat_model
from graphstep.models.tools import calculator, get_weather

MOST_STEPS = 6


class Plan(BaseModel):
    """How to answer a request."""

    steps: list[str] = Field(description="A few short instructions, in order")


class State(MessagesState):
    steps: list[str]


model = chat_model()
planner = model.with_structured_output(Plan)
worker = create_agent(model, [get_weather, calculator], system_prompt="Do the latest step only.")


def plan(state: State) -> dict[str, Any]:
    prompt = "Plan the request. Each step may look up the weather or use a calculator."
    made = planner.invoke([("system", prompt), *state["messages"]])
    return {"steps": dict(made)["steps"][:MOST_STEPS]}


def execute(state: State) -> dict[str, Any]:
    step, *rest = state["steps"]
    done = worker.invoke({"messages": [*state["messages"], HumanMessage(step)]})
    return {"messages": done["messages"], "steps": rest}


def route(state: State) -> Literal["next step", "done"]:
    return "next step" if state["steps"] else "done"


builder = StateGraph(State, input_schema=MessagesState)
builder.add_node(plan)
builder.add_node(execute)
builder.add_edge(START, "plan")
builder.add_conditional_edges("plan", route, {"next step": "execute", "done": END})
builder.add_conditional_edges("execute", route, {"next step": "execute", "done": END})
graph = builder.compile()
