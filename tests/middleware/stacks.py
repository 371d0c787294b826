"""Agents and layers for the tests."""

from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    ModelFallbackMiddleware,
    SummarizationMiddleware,
    ToolRetryMiddleware,
    after_model,
)

from graphstep.features.middleware.agents import agent_in
from graphstep.features.middleware.scenarios import saying
from graphstep.models.offline import Fault, OfflineModel, failing
from graphstep.models.tools import get_weather, refund
from tests.versions.features import ModelRetryMiddleware, ToolErrorMiddleware, has, layer

WEATHER = saying("What is the weather in Shanghai?")
REFUND = saying("Refund 99 on order B123.")
APPROVE = {"decisions": [{"type": "approve"}]}
FLAKY = failing(get_weather, Fault("timeout", times=2))


class AsyncOnly(AgentMiddleware):
    """Makes the debugger use `ainvoke`."""

    async def abefore_agent(self, state, runtime):
        return None


def build(*layers, tools=(get_weather, refund), model=None, **arguments):
    return create_agent(model or OfflineModel(), list(tools), middleware=layers, **arguments)


def agent(*layers, **arguments):
    return agent_in(build(*layers, **arguments))


def retry(**settings):
    if ToolRetryMiddleware().on_failure == "return_message" and "on_failure" in settings:
        spelling = {"error": "raise", "continue": "return_message"}
        settings["on_failure"] = spelling.get(settings["on_failure"], settings["on_failure"])
    return ToolRetryMiddleware(initial_delay=0, **settings)


def catch(on_error=lambda error, request: "It failed.", **settings):
    return ToolErrorMiddleware(on_error, **settings)


def model_retry(**settings):
    return ModelRetryMiddleware(initial_delay=0, **settings)


def fallback(**settings):
    return layer(ModelFallbackMiddleware, OfflineModel(model_name="spare"), **settings)


def summary(trigger=("messages", 5), keep=("messages", 2)):
    if has(SummarizationMiddleware, "trigger"):
        return SummarizationMiddleware(OfflineModel(), trigger=trigger, keep=keep)
    return SummarizationMiddleware(
        OfflineModel(), trigger and trigger[1] * 10, messages_to_keep=keep[1]
    )


def approval(*tools, **settings):
    asked = dict.fromkeys(tools or ["refund"], True)
    return layer(HumanInTheLoopMiddleware, asked, **settings)


def jumper(to, declared=True):
    @after_model(can_jump_to=[to] if declared else None, name="Jumper")
    def jump(state, runtime):
        return {"jump_to": to} if state["messages"][-1].tool_calls else None

    return jump


def blank(name, *hooks, **attributes: Any):
    """A layer that takes part in some hooks, and does nothing in them."""

    def passing(self, request, handler):
        return handler(request)

    async def apassing(self, request, handler):
        return await handler(request)

    def idle(self, state, runtime):
        return None

    methods = {hook: passing if hook.startswith("wrap") else idle for hook in hooks}
    methods |= {f"a{hook}": apassing for hook in hooks if hook.startswith("wrap")}
    return type(name, (AgentMiddleware,), methods | attributes)()
