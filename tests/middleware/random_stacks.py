"""Seeded random stacks, and how they end with no debugger."""

import asyncio
import copy
import random
from dataclasses import replace

from langchain.agents.middleware import AgentMiddleware, PIIMiddleware, TodoListMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from graphstep.features.middleware.scenarios import saying
from graphstep.models.offline import Fault, OfflineModel
from tests.middleware.stacks import (
    APPROVE,
    FLAKY,
    AsyncOnly,
    approval,
    build,
    catch,
    fallback,
    jumper,
    model_retry,
    retry,
    summary,
)
from tests.versions.features import LACKING, ExtendedModelResponse

INPUT = saying("I am a@example.com. What is the weather in Shanghai?")


class Awkward(AgentMiddleware):
    """Hands on things that are legal but unusual."""

    def wrap_model_call(self, request, handler):
        response = handler(request.override(tools=iter(request.tools)))
        return self._extended(response)

    async def awrap_model_call(self, request, handler):
        return self._extended(await handler(request))

    def _extended(self, response):
        response = replace(response, result=list(response.result))
        if "ExtendedModelResponse" in LACKING:
            return response
        return ExtendedModelResponse(response, Command(update={"structured_response": None}))

    def wrap_tool_call(self, request, handler):
        return Command(update={"messages": [handler(request)]})

    async def awrap_tool_call(self, request, handler):
        return await handler(request)

    def after_agent(self, state, runtime):
        return {"messages": ("ai", "Goodbye.")}


def plainly(seed):
    input, is_async = copy.deepcopy(INPUT), seed % 2
    graph = random_agent(seed).copy({"checkpointer": InMemorySaver()})
    config, path = {"configurable": {"thread_id": "plain"}}, []

    async def astream(given):
        return [each async for each in graph.astream(given, config, stream_mode="updates")]

    try:
        while input:
            if is_async:
                updates = asyncio.run(astream(input))
            else:
                updates = list(graph.stream(input, config, stream_mode="updates"))
            path += [name for update in updates for name in update]
            input = path[-1] == "__interrupt__" and Command(resume=APPROVE)
    except TimeoutError as error:
        return repr(error)
    return [n for n in path if n != "__interrupt__"], said(graph.get_state(config).values)


def said(values):
    return [(m.type, m.text, getattr(m, "tool_calls", None)) for m in values["messages"]]


def random_agent(seed):
    dice = random.Random(seed)
    choice = [
        retry(),
        *([] if "ToolErrorMiddleware" in LACKING else [catch()]),
        fallback(),
        *([] if "ModelRetryMiddleware" in LACKING else [model_retry()]),
        summary(("messages", 3)),
        approval("get_weather"),
        PIIMiddleware("email", apply_to_output=True, apply_to_tool_results=True),
        TodoListMiddleware(),
        Awkward(),
        jumper("tools"),
    ]
    layers = dice.sample(choice, dice.randint(1, 7)) + [AsyncOnly()] * (seed % 2)
    model = OfflineModel(fault=Fault("timeout", dice.choice([0, 0, 1])))
    return build(*layers, model=model, tools=[FLAKY])
