"""Running a case with no debugger. The oracle imports this, so it imports no graphstep."""

import asyncio
import copy
from dataclasses import dataclass

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command


@dataclass
class Ending:
    output: object
    error: str | None


def reply_to(asked):
    if isinstance(asked, dict) and "action_requests" in asked:
        return {"decisions": [{"type": "approve"}] * len(asked["action_requests"])}
    return {"type": "approve"} if isinstance(asked, dict) else f"yes to {asked}"


def comparable(value):
    """The value without message ids, which are random."""
    if isinstance(value, BaseMessage):
        return (value.type, value.content, getattr(value, "tool_calls", None))
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()}
    return [comparable(item) for item in value] if isinstance(value, list) else value


def invoke_to_the_end(case):
    graph = copy.copy(case.graph)
    graph.checkpointer = InMemorySaver()
    config = {
        **case.config,
        "configurable": {"thread_id": "t", **case.config.get("configurable", {})},
    }
    given = copy.deepcopy(case.input)
    while True:
        try:
            if case.is_async:
                output = asyncio.run(graph.ainvoke(given, config, context=case.context))
            else:
                output = graph.invoke(given, config, context=case.context)
        except Exception as error:
            return Ending(None, type(error).__name__)
        if isinstance(output, dict) and (asked := output.get("__interrupt__")):
            given = Command(resume={each.id: reply_to(each.value) for each in asked})
        elif graph.get_state(config).next:
            given = None
        else:
            return Ending(comparable(output), None)


def ending_and_effects(make, *arguments):
    log = []
    return invoke_to_the_end(make(*arguments, log)), sorted(log, key=str)
