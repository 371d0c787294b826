"""The mode that is picked is one in which the graph really runs."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    PIIMiddleware,
    ToolRetryMiddleware,
    before_model,
    dynamic_prompt,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import BaseTool, StructuredTool, tool
from langgraph.func import entrypoint, task
from langgraph.graph import END

from graphstep.models import chat_model
from graphstep.models.tools import get_weather
from graphstep.structure.mode import needs_async

INPUT = {"messages": [("user", "What is the weather in Paris?")], "log": []}


def now(state):
    return {}


async def later(state):
    return {}


def fail(state):
    raise ValueError


async def route_later(state):
    return END


@tool
async def weather_later(city: str) -> str:
    """Get the weather."""
    return "Fine."


class WeatherClass(BaseTool):
    name: str = "weather"
    description: str = "Get the weather."

    def _run(self, city: str):
        raise NotImplementedError("async only")

    async def _arun(self, city: str):
        return "Fine."


@before_model
async def hook_later(state, runtime):
    return None


@dynamic_prompt
async def prompt_later(request):
    return "Be brief."


def pass_on(request, handler):
    return handler(request)


async def pass_on_later(request, handler):
    return await handler(request)


def agent(*middleware, tool=get_weather):
    layers = [ToolRetryMiddleware(max_retries=0, on_failure="error"), *middleware]
    return create_agent(chat_model(), [tool], middleware=layers)


def delegating_to(helper):
    def ask(city: str):
        return str(helper.invoke(INPUT))

    async def ask_later(city: str):
        return str(await helper.ainvoke(INPUT))

    return StructuredTool.from_function(ask, ask_later, name="weather", description="Weather.")


ASYNC_ONLY = {
    "node": lambda chain: chain(a=now, b=later).compile(),
    "lambda": lambda chain: chain(a=RunnableLambda(now) | RunnableLambda(later)).compile(),
    "router": lambda chain: chain(a=now).add_conditional_edges("a", route_later).compile(),
    "handler": lambda chain: (
        chain(a=now).add_node("b", fail, error_handler=later).add_edge("a", "b").compile()
    ),
    "deep": lambda chain: chain(a=chain(b=chain(c=later).compile(False)).compile()).compile(),
    "timeout": lambda chain: (
        chain(a=RunnableLambda(now, later)).set_node_defaults(timeout=60).compile()
    ),
    "entrypoint": lambda chain: entrypoint()(later),
    "tool": lambda chain: agent(tool=weather_later),
    "tool class": lambda chain: agent(tool=WeatherClass()),
    "sub-agent": lambda chain: agent(tool=delegating_to(agent(tool=weather_later))),
    "hook": lambda chain: agent(hook_later),
    "prompt": lambda chain: agent(prompt_later),
    "model wrap": lambda chain: agent(wrap_model_call(pass_on_later)),
    "tool wrap": lambda chain: agent(wrap_tool_call(pass_on_later)),
    "agent as node": lambda chain: chain(a=agent(wrap_model_call(pass_on_later))).compile(),
}


@pytest.mark.parametrize("case", ASYNC_ONLY)
def test_async_only_code_is_found(chain, case):
    graph = ASYNC_ONLY[case](chain)
    assert needs_async(graph)
    asyncio.run(graph.ainvoke(INPUT))
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=r"(?i)sync"):
        graph.invoke(INPUT)


def test_everything_else_runs_sync(chain):
    inner = chain(a=later).compile(False)
    for graph in (
        chain(a=now, b=RunnableLambda(now, later)).compile(),
        chain(a=lambda state: asyncio.run(inner.ainvoke(state))).compile(),
        entrypoint()(now),
        agent(PIIMiddleware("email"), wrap_model_call(pass_on)),
        agent(wrap_tool_call(pass_on), tool=delegating_to(agent())),
    ):
        assert not needs_async(graph)
        graph.invoke(INPUT)


def test_a_sync_entrypoint_with_an_async_task():
    job = task(later)
    graph = entrypoint()(lambda state: job(state).result())
    assert needs_async(graph)
    assert asyncio.run(graph.ainvoke(INPUT)) == {}


def test_a_step_timeout_asks_for_async_unless_that_would_fail():
    plain, sync_only = agent(), agent(wrap_model_call(pass_on))
    plain.step_timeout = sync_only.step_timeout = 60
    assert (needs_async(plain), needs_async(sync_only)) == (True, False)
