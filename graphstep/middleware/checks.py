"""Checks of an agent's stack. They read its layers' settings, and run nothing of the user's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from graphstep.compat.agents import jumps_of, tool_filter
from graphstep.compat.middleware import (
    HumanInTheLoopMiddleware,
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
    ToolErrorMiddleware,
    ToolRetryMiddleware,
)
from graphstep.findings import Check, Configure, Edit, Fix, Move, Scenario, Trouble
from graphstep.middleware.advice import advice
from graphstep.middleware.agents import Agent
from graphstep.middleware.editing import edited
from graphstep.middleware.handlers import may_handle
from graphstep.middleware.reading import guarded_by, layers_of, named
from graphstep.middleware.scenarios import asking_for, long_chat, personal_value, saying

_FAULTS: dict[Any, type[Exception]] = {"timeout": TimeoutError, "outage": ConnectionError}


def agent_checks(agent: Agent) -> list[Check]:
    checks = (
        _retry_shadowed,
        _fallback_shadowed,
        _pii_after_summary,
        _approval_skippable,
        advice,
    )
    return [replace(found, agent=agent.place) for check in checks for found in check(agent)]


def fixes_for_findings(agent: Agent) -> list[Edit]:
    """Edits that leave no finding. One fix may settle another, so each is looked for afresh."""
    edits: list[Edit] = []
    for _ in range(len(agent.layers) ** 2):
        fix = next((c.fix for c in agent_checks(agent) if c.severity == "finding"), None)
        if fix is None:
            break
        edits += fix.edits
        layers = tuple(edited(agent.layers, fix.edits))
        agent = replace(agent, recipe=replace(agent.recipe, layers=layers))
    return edits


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
    for retry in layers_of(agent, ToolRetryMiddleware):
        for catch in layers_of(agent, ToolErrorMiddleware, after=retry):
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
                f"{named(retry)} never retries: {named(catch)} is inside it, and turns each"
                " error into a message first.",
                (retry.name, catch.name),
                "Wrap hooks nest, with the first layer outermost. The error handler is nearer"
                " the tool, so the retry sees only its message, which looks like success. With"
                " the handler outside, and the retry raising its last error, the tool is tried"
                " again and the handler still has the last word.",
                Fix(f"Move {named(catch)} before {named(retry)}", tuple(edits)),
                scenario,
            )


def _fallback_shadowed(agent: Agent) -> Iterator[Check]:
    for fallback in layers_of(agent, ModelFallbackMiddleware):
        for retry in layers_of(agent, ModelRetryMiddleware, after=fallback):
            rules = (retry.retry_on, getattr(fallback, "fallback_on", (Exception,)))
            if retry.on_failure == "error" or _disjoint(*rules):
                continue
            kind = _fault_among(*rules)
            watch = "The model is down. The agent answers with an error, and no fallback is asked."
            yield Check(
                "fallback-shadowed",
                "finding",
                f"{named(fallback)} is never used: {named(retry)} is inside it, and turns the"
                " last failure into a message.",
                (fallback.name, retry.name),
                "When its tries run out, the retry returns the error as the model's reply"
                ' unless `on_failure="error"`. The fallback sees a reply, and the user sees the'
                " error. Once the retry raises, each model gets its tries in turn.",
                Fix(
                    f'Set `on_failure="error"` on {named(retry)}',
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
    for summary in layers_of(agent, SummarizationMiddleware):
        later = layers_of(agent, PIIMiddleware, after=summary)
        earlier = [pii for pii in layers_of(agent, PIIMiddleware) if pii not in later]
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
                f"The summary model sees raw {pii.pii_type} values: {named(summary)} runs"
                f" before {named(pii)}.",
                (summary.name, pii.name),
                "`before_model` hooks run in list order. Messages that arrive with the input and"
                " are old enough to be summarised go to the summary model before anything has"
                " been redacted.",
                Fix(f"Move {named(pii)} before {named(summary)}", (Move(pii.name, summary.name),)),
                Scenario(chat, watch=watch) if chat else None,
            )


def _approval_skippable(agent: Agent) -> Iterator[Check]:
    for approval in layers_of(agent, HumanInTheLoopMiddleware):
        guarded = guarded_by(agent, approval)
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
                f'Set `interrupt_mode="per_call"` on {named(approval)}',
                (Configure(approval.name, "interrupt_mode", "per_call"),),
            )
            request = asking_for(agent.tools[guarded[0]])
            if hooks == ["after_model"]:
                title = f"Move {named(layer)} before {named(approval)}"
                fix = Fix(title, (Move(layer.name, approval.name),))
            yield Check(
                "approval-skippable",
                "finding",
                f"`{guarded[0]}` can run unapproved: `{hooks[0]}` of {named(layer)} may jump"
                f" to the tools, past {named(approval)}.",
                (approval.name, layer.name),
                "Approval is asked for in `after_model`, and those hooks run from the last layer"
                " to the first. A jump to the tools skips every hook still to come. Approval is"
                " safe if its hook runs first, or if it is asked for round each tool call.",
                fix,
                Scenario(request, watch=f"Where {named(layer)} jumps, nobody is asked."),
            )
