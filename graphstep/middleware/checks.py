"""Checks of an agent's stack. They read its layers' settings, and run nothing of the user's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, TypeVar

from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
    ToolCallLimitMiddleware,
    ToolErrorMiddleware,
    ToolRetryMiddleware,
)

from graphstep.findings import Add, Check, Configure, Edit, Fix, Move, Retarget, Scenario, Trouble
from graphstep.internals.agents import Middleware, jumps_of, takes_part, tool_filter
from graphstep.middleware.agents import Agent
from graphstep.middleware.handlers import may_handle
from graphstep.middleware.scenarios import asking_for, long_chat, personal_value, saying
from graphstep.middleware.views import short_name
from graphstep.models.offline import OfflineModel

SUGGESTED_LIMIT = 25
_FAULTS: dict[Any, type[Exception]] = {"timeout": TimeoutError, "outage": ConnectionError}
_GUARDING_RECURSION_LIMIT = 1_000
_MOST_ANSWERS = 50

_L = TypeVar("_L")


def agent_checks(agent: Agent) -> list[Check]:
    checks = (
        _retry_shadowed,
        _fallback_shadowed,
        _pii_after_summary,
        _approval_skippable,
        _pii_in_tools,
        _limit_reset,
        _unknown_tool,
        _no_call_limit,
    )
    return [replace(found, agent=agent.place) for check in checks for found in check(agent)]


def _of(agent: Agent, kind: type[_L], after: Any = None) -> list[_L]:
    start = 0 if after is None else agent.names.index(after.name) + 1
    return [layer for layer in agent.layers[start:] if isinstance(layer, kind)]


def _named(layer: Any) -> str:
    return f"`{short_name(layer.name)}`"


def _given_tools(agent: Agent, names: Sequence[str]) -> list[str]:
    """Those of some tools that the agent was given itself, which can be made to fail."""
    theirs = {name for layer in agent.view().layers for name in layer.tools}
    return [name for name in names if name not in theirs]


def _fault_among(*rules: Any) -> Any:
    """A fault that every one of these `retry_on` rules can be expected to take."""
    takes = [rule for rule in rules if not callable(rule) or isinstance(rule, type)]
    kinds = (k for k, error in _FAULTS.items() if all(issubclass(error, rule) for rule in takes))
    return next(kinds, None)


def _errors_of(rule: Any) -> tuple[type[Exception], ...]:
    """The errors that a `retry_on` is for. A predicate is taken to want the passing ones."""
    named = (rule,) if isinstance(rule, type) else rule if isinstance(rule, tuple) else None
    if named is None:
        return tuple(_FAULTS.values())
    return (*named, *(error for error in _FAULTS.values() if issubclass(error, named)))


def _retry_shadowed(agent: Agent) -> Iterator[Check]:
    for retry in _of(agent, ToolRetryMiddleware):
        for catch in _of(agent, ToolErrorMiddleware, after=retry):
            limits = [only for only in map(tool_filter, (retry, catch)) if only is not None]
            tools = [name for name in agent.tools if all(name in only for only in limits)]
            handlers = [handler for handler in (catch.on_error, catch.aon_error) if handler]
            taken = tuple(
                error
                for error in _errors_of(retry.retry_on)
                if any(may_handle(handler, error) for handler in handlers)
            )
            if not retry.max_retries or not tools or not taken:
                continue
            edits: list[Edit] = [Move(catch.name, retry.name)]
            if retry.on_failure == "continue":
                edits.append(Configure(retry.name, "on_failure", "error"))
            scenario = None
            kind = next((kind for kind, error in _FAULTS.items() if error in taken), None)
            if kind and (given := _given_tools(agent, tools)):
                scenario = Scenario(
                    asking_for(agent.tools[given[0]]),
                    (Trouble(kind, given[0], retry.max_retries),),
                    watch=f"`{given[0]}` would work on try {retry.max_retries + 1}, but is"
                    " tried only once.",
                )
            yield Check(
                "retry-shadowed",
                "finding",
                f"{_named(retry)} never retries: {_named(catch)} is inside it, and turns each"
                " error into a message first.",
                (retry.name, catch.name),
                "Wrap hooks nest, with the first layer outermost. The error handler is nearer"
                " the tool, so the retry sees only its message, which looks like success. With"
                " the handler outside, and the retry raising its last error, the tool is tried"
                " again and the handler still has the last word.",
                Fix(f"Move {_named(catch)} before {_named(retry)}", tuple(edits)),
                scenario,
            )


def _fallback_shadowed(agent: Agent) -> Iterator[Check]:
    for fallback in _of(agent, ModelFallbackMiddleware):
        for retry in _of(agent, ModelRetryMiddleware, after=fallback):
            rules = (retry.retry_on, getattr(fallback, "fallback_on", (Exception,)))
            if retry.on_failure == "error" or _disjoint(*rules):
                continue
            kind = _fault_among(*rules)
            watch = "The model is down. The agent answers with an error, and no fallback is asked."
            yield Check(
                "fallback-shadowed",
                "finding",
                f"{_named(fallback)} is never used: {_named(retry)} is inside it, and turns the"
                " last failure into a message.",
                (fallback.name, retry.name),
                "When its tries run out, the retry returns the error as the model's reply"
                ' unless `on_failure="error"`. The fallback sees a reply, and the user sees the'
                " error. Once the retry raises, each model gets its tries in turn.",
                Fix(
                    f'Set `on_failure="error"` on {_named(retry)}',
                    (Configure(retry.name, "on_failure", "error"),),
                ),
                kind and Scenario(saying("Hello!"), (Trouble(kind),), watch=watch),
            )


def _disjoint(first: Any, second: Any) -> bool:
    if first == () or second == ():
        return True
    if not isinstance(first, tuple) or not isinstance(second, tuple):
        return False
    return not any(issubclass(a, b) or issubclass(b, a) for a in first for b in second)


def _pii_after_summary(agent: Agent) -> Iterator[Check]:
    for summary in _of(agent, SummarizationMiddleware):
        later = _of(agent, PIIMiddleware, after=summary)
        earlier = [pii for pii in _of(agent, PIIMiddleware) if pii not in later]
        covered = {pii.pii_type for pii in earlier if pii.apply_to_input}
        for pii in later:
            if not summary.trigger or not pii.apply_to_input or pii.pii_type in covered:
                continue
            value = personal_value(pii)
            chat = value and long_chat(summary, f"You can find me by {value} if need be.")
            watch = f"The first model call, which writes the summary, is sent {value}."
            yield Check(
                "pii-after-summary",
                "finding",
                f"The summary model sees raw {pii.pii_type} values: {_named(summary)} runs"
                f" before {_named(pii)}.",
                (summary.name, pii.name),
                "`before_model` hooks run in list order. Messages that arrive with the input and"
                " are old enough to be summarised go to the summary model before anything has"
                " been redacted.",
                Fix(
                    f"Move {_named(pii)} before {_named(summary)}", (Move(pii.name, summary.name),)
                ),
                Scenario(chat, watch=watch) if chat else None,
            )


def _guarded(agent: Agent, approval: Any) -> list[str]:
    return [name for name in approval.interrupt_on if name in agent.tools]


def _approval_skippable(agent: Agent) -> Iterator[Check]:
    for approval in _of(agent, HumanInTheLoopMiddleware):
        guarded = _guarded(agent, approval)
        if not guarded or getattr(approval, "interrupt_mode", "") == "per_call":
            continue
        later = agent.names[agent.names.index(approval.name) + 1 :]
        for layer in agent.layers:
            # A jump to the end or to the model runs no tool, so nothing goes unapproved.
            hooks = [
                hook
                for hook in ("before_agent", "before_model", "after_model", "after_agent")
                if "tools" in jumps_of(layer, hook)
                and (hook != "after_model" or layer.name in later)
            ]
            if not hooks:
                continue
            fix = Fix(
                f'Set `interrupt_mode="per_call"` on {_named(approval)}',
                (Configure(approval.name, "interrupt_mode", "per_call"),),
            )
            request = asking_for(agent.tools[guarded[0]])
            if hooks == ["after_model"]:
                title = f"Move {_named(layer)} before {_named(approval)}"
                fix = Fix(title, (Move(layer.name, approval.name),))
            yield Check(
                "approval-skippable",
                "finding",
                f"`{guarded[0]}` can run unapproved: `{hooks[0]}` of {_named(layer)} may jump"
                f" to the tools, past {_named(approval)}.",
                (approval.name, layer.name),
                "Approval is asked for in `after_model`, and those hooks run from the last layer"
                " to the first. A jump to the tools skips every hook still to come. Approval is"
                " safe if its hook runs first, or if it is asked for round each tool call.",
                fix,
                Scenario(request, watch=f"Where {_named(layer)} jumps, nobody is asked."),
            )


def _pii_in_tools(agent: Agent) -> Iterator[Check]:
    if not agent.tools:
        return
    tools = list(agent.tools.values())
    takes_text = [t for t in tools if any(a.get("type") == "string" for a in t.args.values())]
    for pii in _of(agent, PIIMiddleware):
        value, kind = personal_value(pii), pii.pii_type
        if not pii.apply_to_input:
            request = value and takes_text and asking_for(takes_text[0], value)
            yield Check(
                "pii-tool-arguments",
                "advice",
                f"{_named(pii)} leaves {kind} values raw in tool arguments.",
                (pii.name,),
                "It redacts the text of messages and never the arguments of a tool call, whatever"
                " the order. What the model reads in the input, it can hand to a tool and show"
                " to an approver. Only keeping the value from the model prevents that.",
                Fix("Redact the input too", (Configure(pii.name, "apply_to_input", True),)),
                Scenario(request, watch=f"The tool is given {value}.") if request else None,
            )
        if not pii.apply_to_tool_results:
            history = value and _after_a_tool(tools[0].name, f"The record says {value}.")
            yield Check(
                "pii-tool-results",
                "advice",
                f"{_named(pii)} leaves {kind} values raw in tool results.",
                (pii.name,),
                "By default it reads only the user's messages. What a tool returns goes to the"
                " model as it is, and from there into replies and the arguments of other tools.",
                Fix(
                    "Redact tool results too",
                    (Configure(pii.name, "apply_to_tool_results", True),),
                ),
                Scenario(history, watch=f"The model is sent {value}.") if history else None,
            )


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
    return [*_of(agent, ModelCallLimitMiddleware), *_of(agent, ToolCallLimitMiddleware)]


def _endless(agent: Agent, tool: str, watch: str, answers: Sequence[Any] = ()) -> Scenario | None:
    if not isinstance(agent.recipe.arguments["model"], OfflineModel):
        return None  # No real model can be made to loop.
    request = asking_for(agent.tools[tool])
    return Scenario(request, (Trouble("endless"),), tuple(answers), watch=watch)


def _limit_reset(agent: Agent) -> Iterator[Check]:
    for approval in _of(agent, HumanInTheLoopMiddleware):
        for limit in _limits(agent):
            guarded = _guarded(agent, approval)
            if not guarded or limit.run_limit is None or limit.thread_limit is not None:
                continue
            counted = getattr(limit, "tool_name", None)
            approve: Any = {"type": "approve"}
            if getattr(approval, "interrupt_mode", "") != "per_call":
                approve = {"decisions": [approve]}
            scenario = None
            if limit.run_limit < _MOST_ANSWERS and counted in (None, *guarded):
                watch = f"Approved {limit.run_limit + 1} times, the agent goes on past its limit."
                answers = [approve] * (limit.run_limit + 1)
                scenario = _endless(agent, counted or guarded[0], watch, answers)
            yield Check(
                "limit-reset-by-approval",
                "advice",
                f"Each approval starts `run_limit={limit.run_limit}` of {_named(limit)} again"
                " from zero.",
                (limit.name, approval.name),
                "The count of a run is not saved, and resuming after an approval begins a new"
                " run. An agent that keeps asking never reaches the limit. A `thread_limit` is"
                " saved and does hold, but counts the whole conversation.",
                Fix(
                    f"Add `thread_limit={limit.run_limit}`",
                    (Configure(limit.name, "thread_limit", limit.run_limit),),
                ),
                scenario,
            )


def _unknown_tool(agent: Agent) -> Iterator[Check]:
    for approval in _of(agent, HumanInTheLoopMiddleware):
        free = [name for name in agent.tools if name not in approval.interrupt_on]
        for name in approval.interrupt_on:
            if name in agent.tools:
                continue
            inside = [tool for tool in free if tool in name.lower() or name.lower() in tool]
            meant = next(iter(get_close_matches(name.lower(), free, 1) or inside), None)
            # One stack is often shared by agents with different tools, or adds tools as it runs.
            if not meant and (agent.alone or any(map(_may_add_tools, agent.layers))):
                continue
            scenario = None
            if shown := meant or next(iter(free), None):
                watch = f"`{shown}` runs, and nobody is asked."
                scenario = Scenario(asking_for(agent.tools[shown]), watch=watch)
            yield Check(
                "approval-unknown-tool",
                "advice",
                f"{_named(approval)} asks about `{name}`, but the agent has no such tool."
                + (f" Is `{meant}` meant?" if meant else ""),
                (approval.name, name),
                "The names in `interrupt_on` are never checked. After a slip or a renaming, the"
                " real tool runs without approval.",
                Fix(
                    f"Ask about `{meant}` instead" if meant else f"Remove `{name}`",
                    (Retarget(approval.name, name, meant),),
                ),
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
    asks = any(_guarded(agent, approval) for approval in _of(agent, HumanInTheLoopMiddleware))
    setting = "thread_limit" if asks else "run_limit"
    yield Check(
        "no-call-limit",
        "advice",
        "Nothing limits how often the model is called.",
        ("model",),
        f"A model that keeps calling tools is stopped only by the recursion limit, after"
        f" {steps:,} steps. A tool call limit stops it only if its `exit_behavior` is `end` or"
        " `error`.",
        Fix(
            f"Add `ModelCallLimitMiddleware({setting}={SUGGESTED_LIMIT})`",
            (Add("ModelCallLimitMiddleware", {setting: SUGGESTED_LIMIT}),),
        ),
        _endless(agent, looping[0], watch),
    )
