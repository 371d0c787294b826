"""Running a case to its end, plainly and under the debugger, for the two to be compared."""

import asyncio
import copy
from dataclasses import dataclass

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from graphstep import Debugger
from graphstep.inspection.inspector import Inspector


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


def plainly(case):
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


def start(debugger, case, **options):
    return debugger.start(copy.deepcopy(case.input), case.config, case.context, **options)


def move(run, how):
    """One command, or the answers if the run asks."""
    if run.status == "interrupted":
        return run.answer({each.id: reply_to(each.value) for each in run.interrupts})
    return how(run)


def finish(run, how=lambda run: run.resume()):
    while run.status in ("paused", "interrupted"):
        move(run, how)
    return run


def ending(run):
    if run.status == "failed":
        return Ending(None, run.error.type)
    assert run.status == "finished"
    return Ending(comparable(run.output), None)


def step_and_look(run):
    """Step, having read all that a screen could."""
    inspector = Inspector(run)
    inspector.state(), inspector.effects(), inspector.conversation(), inspector.model_call()
    run.view(), run.values, run.history()[-1].values
    return run.step()


def restarting(case, db, how=lambda run: run.step()):
    """Close the debugger after every command, and open the run with a new one."""
    with Debugger(case.graph, db) as debugger:
        run = start(debugger, case)
        run_id, before = run.id, (run.status, run.next, run.path)
    while True:
        with Debugger(case.graph, db) as debugger:
            run = debugger.open(run_id)
            assert (run.status, run.next, run.path) == before
            if run.status not in ("paused", "interrupted"):
                return ending(run), run.path
            move(run, how)
            before = (run.status, run.next, run.path)
