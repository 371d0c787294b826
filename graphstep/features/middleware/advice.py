"""Advice on an agent's stack: what is often a mistake, but may be meant."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from typing import Any

from graphstep.common.findings import Add, Check, Configure, Fix, Retarget, Scenario, Trouble
from graphstep.compat.agents import Middleware, takes_part, tool_filter
from graphstep.compat.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    PIIMiddleware,
    ToolCallLimitMiddleware,
    ToolRetryMiddleware,
)
from graphstep.features.middleware.agents import Agent
from graphstep.features.middleware.fixes import fix
from graphstep.features.middleware.reading import asks_per_call, guarded_by, layers_of, named
from graphstep.features.middleware.scenarios import argument_for, asking_for, personal_value, saying
from graphstep.models.offline import OfflineModel

SUGGESTED_LIMIT = 25
_GUARDING_RECURSION_LIMIT = 1_000
_MOST_ANSWERS = 50
_WHOLE_THREAD = "That limit counts the whole conversation, with its later turns."


def advice(agent: Agent) -> Iterator[Check]:
    for check in (_pii_in_tools, _limit_reset, _unknown_approved, _unknown_retried, _no_call_limit):
        yield from check(agent)


def _pii_in_tools(agent: Agent) -> Iterator[Check]:
    if not agent.tools:
        return
    tools = list(agent.tools.values())
    for pii in layers_of(agent, PIIMiddleware):
        value, kind = personal_value(pii), pii.pii_type
        if not pii.apply_to_input:
            takers = [tool for tool in tools if value and argument_for(tool, value)]
            request = takers and asking_for(takers[0], value)
            yield Check(
                "pii-tool-arguments",
                "advice",
                f"{named(pii)} leaves {kind} values raw in tool arguments.",
                (pii.name,),
                "It redacts the text of messages and never the arguments of a tool call, whatever"
                " the order. What the model reads in the input, it can hand to a tool and show"
                " to an approver. Only keeping the value from the model prevents that.",
                _widened(pii, "apply_to_input"),
                Scenario(request, watch=f"The tool is given {value}.") if request else None,
            )
        if not pii.apply_to_tool_results:
            history = value and _after_a_tool(tools[0].name, f"The record says {value}.")
            yield Check(
                "pii-tool-results",
                "advice",
                f"{named(pii)} leaves {kind} values raw in tool results.",
                (pii.name,),
                "By default it reads only the user's messages. What a tool returns goes to the"
                " model as it is, and from there into replies and the arguments of other tools.",
                _widened(pii, "apply_to_tool_results"),
                Scenario(history, watch=f"The model is sent {value}.") if history else None,
            )


def _widened(pii: Any, setting: str) -> Fix:
    caveat = "Its strategy is `block`, so a value there then ends the run."
    return fix(Configure(pii.name, setting, True), caveat=caveat if pii.strategy == "block" else "")


def _after_a_tool(name: str, result: str) -> Any:
    """A conversation in which a tool has just answered, whatever the real one would say."""
    call = {"name": name, "args": {}, "id": "call_1", "type": "tool_call"}
    chat = saying("What does the record say?")
    chat["messages"] += [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": result, "name": name, "tool_call_id": "call_1"},
    ]
    return chat


def _limits(agent: Agent) -> list[Any]:
    return [*layers_of(agent, ModelCallLimitMiddleware), *layers_of(agent, ToolCallLimitMiddleware)]


def _endless(agent: Agent, tool: str, watch: str, answers: Sequence[Any] = ()) -> Scenario | None:
    if not isinstance(agent.recipe.arguments["model"], OfflineModel):
        return None  # No real model can be made to loop.
    request = asking_for(agent.tools[tool])
    return Scenario(request, (Trouble("endless"),), tuple(answers), watch=watch)


def _limit_reset(agent: Agent) -> Iterator[Check]:
    for approval in layers_of(agent, HumanInTheLoopMiddleware):
        for limit in _limits(agent):
            guarded = guarded_by(agent, approval)
            if not guarded or limit.run_limit is None or limit.thread_limit is not None:
                continue
            counted = getattr(limit, "tool_name", None)
            approve: Any = {"type": "approve"}
            if not asks_per_call(approval):
                approve = {"decisions": [approve]}
            scenario = None
            if limit.run_limit < _MOST_ANSWERS and counted in (None, *guarded):
                watch = f"Approved {limit.run_limit + 1} times, the agent goes on past its limit."
                answers = [approve] * (limit.run_limit + 1)
                scenario = _endless(agent, counted or guarded[0], watch, answers)
            yield Check(
                "limit-reset-by-approval",
                "advice",
                f"Each approval starts `run_limit={limit.run_limit}` of {named(limit)} again"
                " from zero.",
                (limit.name, approval.name),
                "The count of a run is not saved, and resuming after an approval begins a new"
                " run. An agent that keeps asking never reaches the limit. A `thread_limit` is"
                " saved and does hold, but counts the whole conversation.",
                fix(Configure(limit.name, "thread_limit", limit.run_limit), caveat=_WHOLE_THREAD),
                scenario,
            )


def _unknown_tools(agent: Agent, names: Collection[str]) -> Iterator[tuple[str, str | None]]:
    """Each name that is no tool of the agent's, with the tool that may be meant."""
    free = [name for name in agent.tools if name not in names]
    for name in names:
        if name in agent.tools:
            continue
        inside = [tool for tool in free if tool in name.lower() or name.lower() in tool]
        meant = next(iter(get_close_matches(name.lower(), free, 1) or inside), None)
        # One stack is often shared by agents with different tools, or adds tools as it runs.
        if meant or not (agent.alone or any(map(_may_add_tools, agent.layers))):
            yield name, meant


def _no_such_tool(name: str, meant: str | None) -> str:
    return f"`{name}`, but the agent has no such tool." + (f" Is `{meant}` meant?" if meant else "")


def _unknown_retried(agent: Agent) -> Iterator[Check]:
    for retry in layers_of(agent, ToolRetryMiddleware):
        for name, meant in _unknown_tools(agent, tool_filter(retry) or ()):
            yield Check(
                "retry-unknown-tool",
                "advice",
                f"{named(retry)} retries {_no_such_tool(name, meant)}",
                (retry.name, name),
                "The names in `tools` are never checked. After a slip or a renaming, the real"
                " tool is tried only once. Correct the name, or leave `tools` out to retry all.",
            )


def _unknown_approved(agent: Agent) -> Iterator[Check]:
    for approval in layers_of(agent, HumanInTheLoopMiddleware):
        free = [name for name in agent.tools if name not in approval.interrupt_on]
        for name, meant in _unknown_tools(agent, approval.interrupt_on):
            scenario = None
            if shown := meant or next(iter(free), None):
                watch = f"`{shown}` runs, and nobody is asked."
                scenario = Scenario(asking_for(agent.tools[shown]), watch=watch)
            yield Check(
                "approval-unknown-tool",
                "advice",
                f"{named(approval)} asks about {_no_such_tool(name, meant)}",
                (approval.name, name),
                "The names in `interrupt_on` are never checked. After a slip or a renaming, the"
                " real tool runs without approval.",
                fix(Retarget(approval.name, name, meant)),
                scenario,
            )


def _is_custom(layer: Middleware) -> bool:
    return not type(layer).__module__.startswith(("langchain.agents.middleware.", "deepagents."))


def _may_add_tools(layer: Middleware) -> bool:
    hooks = ("wrap_model_call", "wrap_tool_call")
    return _is_custom(layer) and all(takes_part(layer, hook) for hook in hooks)


def _no_call_limit(agent: Agent) -> Iterator[Check]:
    looping = [name for name, tool in agent.tools.items() if not tool.return_direct]
    steps = (agent.graph.config or {}).get("recursion_limit", _GUARDING_RECURSION_LIMIT)
    # With "continue" a blocked tool call goes back to the model, which may ask again for ever.
    stops = [
        limit
        for limit in _limits(agent)
        if limit.exit_behavior != "continue" and getattr(limit, "tool_name", None) is None
    ]
    if not looping or stops or steps < _GUARDING_RECURSION_LIMIT:
        return
    watch = "The model never stops calling tools, and only the debugger's budget pauses it."
    asks = any(
        guarded_by(agent, approval) for approval in layers_of(agent, HumanInTheLoopMiddleware)
    )
    setting = "thread_limit" if asks else "run_limit"
    yield Check(
        "no-call-limit",
        "advice",
        "Nothing limits how often the model is called.",
        ("model",),
        f"A model that keeps calling tools is stopped only by the recursion limit, after"
        f" {steps:,} steps. A tool call limit stops it only if its `exit_behavior` is `end` or"
        " `error`.",
        fix(
            Add("ModelCallLimitMiddleware", {setting: SUGGESTED_LIMIT}),
            caveat=_WHOLE_THREAD if asks else "",
        ),
        _endless(agent, looping[0], watch),
    )
