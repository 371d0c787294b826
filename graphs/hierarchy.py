"""Supervisors of supervisors. A team is a graph, so a team can be a member of a team."""

import operator
from collections.abc import Callable
from typing import Annotated, Any, Literal

from langchain.agents import create_agent
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command
from pydantic import create_model
from typing_extensions import TypedDict

from graphstep.models import chat_model
from graphstep.models.tools import get_weather, look_up_order, refund

MOST_TURNS = 6

model = chat_model()


class Input(TypedDict, total=False):
    task: str


class State(Input, total=False):
    reports: Annotated[list[str], operator.add]


Member = Callable[[State], State]


def worker(name: str, tool: BaseTool) -> Member:
    agent = create_agent(model, [tool], system_prompt="Do only the part that your tool is for.")

    def work(state: State) -> State:
        done = agent.invoke({"messages": [{"role": "user", "content": state["task"]}]})
        return {"reports": [f"{name}: {done['messages'][-1].text}"]}

    return work


def as_member(name: str, members: Runnable[Any, Any]) -> Member:
    def delegate(state: State) -> State:
        reports = members.invoke({"task": state["task"]})["reports"]
        return {"reports": [f"{name}: {' '.join(reports)}"]}

    return delegate


def team(**members: tuple[str, Any]) -> Any:
    """A supervisor over some members, each given as what it is for and its node."""
    options: Any = Literal[*members, "finish"]
    chooser = model.with_structured_output(create_model("Choice", next=(options, ...)))
    jobs = "\n".join(f"- {name}: {job}" for name, (job, _) in members.items())
    prompt = f"Choose who works next, or finish once your team's part is done.\n{jobs}"

    def supervisor(state: State) -> Command[str]:
        briefing = "\n".join([state["task"], *state["reports"]])
        choice = dict(chooser.invoke([("system", prompt), ("user", briefing)]))["next"]
        done = choice == "finish" or len(state["reports"]) >= MOST_TURNS
        return Command(goto=END if done else choice)

    builder = StateGraph(State, input_schema=Input)
    builder.add_node(supervisor, destinations=(*members, END))
    builder.add_edge(START, "supervisor")
    for name, (_, node) in members.items():
        builder.add_node(name, node)
        builder.add_edge(name, "supervisor")
    return builder.compile()


shop = team(
    tracker=("where a parcel is", worker("tracker", look_up_order)),
    cashier=("refunds", worker("cashier", refund)),
)
travel = team(forecaster=("the weather", worker("forecaster", get_weather)))
graph = team(
    shop=("orders and refunds", as_member("shop", shop)),
    travel=("the weather", as_member("travel", travel)),
)
