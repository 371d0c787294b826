"""Checks of an agent's stack. They read its layers' settings, and run nothing of the user's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from graphstep.common.findings import (
    Check,
    Configure,
    Edit,
    Fix,
    Move,
    MoveAfter,
    Scenario,
    Trouble,
)
from graphstep.compat.agents import jumps_of, tool_filter
from graphstep.compat.middleware import (
    HumanInTheLoopMiddleware,
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
    ToolErrorMiddleware,
    ToolRetryMiddleware,
    pii_reads_history,
    summary_trigger,
)
from graphstep.features.middleware.advice import advice
from graphstep.features.middleware.agents import Agent
from graphstep.features.middleware.fixes import (
    approvals_inside,
    fix,
    joined,
    outside_error_handling,
    with_edits,
)
from graphstep.features.middleware.handlers import may_handle, surely_handles
from graphstep.features.middleware.reading import asks_per_call, guarded_by, layers_of, named
from graphstep.features.middleware.scenarios import asking_for, long_chat, personal_value, saying

_FAULTS: dict[Any, type[Exception]] = {"timeout": TimeoutError, "outage": ConnectionError}


def agent_checks(agent: Agent) -> list[Check]:
    findings = list(_findings(agent))
    known = set(map(_identity, findings))
    return [
        replace(check, agent=agent.place, fix=check.fix and _completed(check.fix, agent, known))
        for check in (*findings, *advice(agent))
    ]


def fixes_for_findings(agent: Agent) -> list[Edit]:
    """Edits that leave no finding. One fix may settle another, so each is looked for afresh."""
    return list(_completed(Fix("", ()), agent, set()).edits)


def _findings(agent: Agent) -> Iterator[Check]:
    checks = (
        _retry_shadowed,
        _fallback_shadowed,
        _pii_after_summary,
        _approval_skippable,
        _approval_retried,
    )
    for check in checks:
        yield from check(agent)


def _identity(check: Check) -> tuple[str, ...]:
    return (check.code, *check.involves)


def _completed(begun: Fix, agent: Agent, known: set[tuple[str, ...]]) -> Fix:
    """A fix, with the fixes of all findings that it would leave beyond the known ones."""
    for _ in range(len(agent.layers) ** 2):
        left = _findings(with_edits(agent, begun.edits))
        further = next((c.fix for c in left if c.fix and _identity(c) not in known), None)
        if further is None:
            break
        begun = joined(begun, further)
    return begun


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
    classes = (rule,) if isinstance(rule, type) else rule if isinstance(rule, tuple) else None
    if classes is None:
        return tuple(_FAULTS.values())
    return (*classes, *(error for error in _FAULTS.values() if issubclass(error, classes)))


def _covered(tools: Iterable[str], *layers: Any) -> list[str]:
    """Those of some tools that every one of these layers is for."""
    limits = [only for only in map(tool_filter, layers) if only is not None]
    return [name for name in tools if all(name in only for only in limits)]


def _handlers(catch: Any) -> list[Any]:
    return [handler for handler in (catch.on_error, catch.aon_error) if handler]


def _classes_of(rule: Any) -> tuple[type[Exception], ...]:
    """Every error that a `retry_on` may take is of one of these classes."""
    return (rule,) if isinstance(rule, type) else rule if isinstance(rule, tuple) else (Exception,)


def _retry_shadowed(agent: Agent) -> Iterator[Check]:
    for retry in layers_of(agent, ToolRetryMiddleware):
        for catch in layers_of(agent, ToolErrorMiddleware, after=retry):
            tools = _covered(agent.tools, retry, catch)
            taken = tuple(
                error
                for error in _errors_of(retry.retry_on)
                if any(may_handle(handler, error) for handler in _handlers(catch))
            )
            if not retry.max_retries or not tools or not taken:
                continue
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
                " the handler outside, the tool is tried again.",
                _retry_fix(agent, retry, catch),
                scenario,
            )


def _retry_fix(agent: Agent, retry: Any, catch: Any) -> Fix:
    # The handler may have been all that kept errors from an approval between the two.
    edits: list[Edit] = [Move(each.name, retry.name) for each in approvals_inside(agent, retry)]
    edits.append(Move(catch.name, retry.name))
    if retry.on_failure == "error":
        return fix(*edits)
    if retry.on_failure == "continue" and _takes_all(catch, retry):
        caveat = f"When every try fails, {named(catch)} gets the last error."
        return fix(*edits, Configure(retry.name, "on_failure", "error"), caveat=caveat)
    return fix(
        *edits, caveat=f"When every try fails, the model gets the message of {named(retry)}."
    )


def _takes_all(catch: Any, retry: Any) -> bool:
    """Whether a handler is sure to take whatever a retry would raise after its last try."""
    retried, caught = tool_filter(retry), tool_filter(catch)
    if caught is not None and (retried is None or not set(retried) <= set(caught)):
        return False
    errors = _classes_of(retry.retry_on)
    return bool(catch.on_error) and all(
        surely_handles(handler, error) for handler in _handlers(catch) for error in errors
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
                " error.",
                _fallback_fix(fallback, retry, rules[1]),
                kind and Scenario(saying("Hello!"), (Trouble(kind),), watch=watch),
            )


def _fallback_fix(fallback: Any, retry: Any, falls_back_on: Any) -> Fix:
    retried = _classes_of(retry.retry_on)
    if isinstance(falls_back_on, tuple) and all(issubclass(e, falls_back_on) for e in retried):
        caveat = (
            "If the fallback fails too, the run gets its error, and not a reply that quotes it."
        )
        return fix(Configure(retry.name, "on_failure", "error"), caveat=caveat)
    # Were the retry to raise, the errors that the fallback is not for would end the run.
    return fix(Move(retry.name, fallback.name), caveat="Each try then asks the models in turn.")


def _disjoint(first: Any, second: Any) -> bool:
    if first == () or second == ():
        return True
    if not isinstance(first, tuple) or not isinstance(second, tuple):
        return False
    return not any(issubclass(a, b) or issubclass(b, a) for a in first for b in second)


def _pii_after_summary(agent: Agent) -> Iterator[Check]:
    for summary in layers_of(agent, SummarizationMiddleware):
        if not pii_reads_history():
            return  # Then earlier messages reach the summary model raw in any order.
        later = layers_of(agent, PIIMiddleware, after=summary)
        earlier = [pii for pii in layers_of(agent, PIIMiddleware) if pii not in later]
        covered = {pii.pii_type for pii in earlier if pii.apply_to_input}
        for pii in later:
            if not summary_trigger(summary) or not pii.apply_to_input or pii.pii_type in covered:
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
                _pii_fix(agent, summary, pii),
                Scenario(chat, watch=watch) if chat else None,
            )


def _pii_fix(agent: Agent, summary: Any, pii: Any) -> Fix:
    between = agent.layers[agent.names.index(summary.name) : agent.names.index(pii.name)]
    # Further forward, its `after_model` would run after theirs, and a jump would skip it.
    if pii.apply_to_output and any(jumps_of(layer, "after_model") for layer in between):
        return fix(MoveAfter(summary.name, pii.name))
    return fix(Move(pii.name, summary.name))


def _approval_skippable(agent: Agent) -> Iterator[Check]:
    for approval in layers_of(agent, HumanInTheLoopMiddleware):
        guarded = guarded_by(agent, approval)
        if not guarded or asks_per_call(approval):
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
            request = asking_for(agent.tools[guarded[0]])
            yield Check(
                "approval-skippable",
                "finding",
                f"`{guarded[0]}` can run unapproved: `{hooks[0]}` of {named(layer)} may jump"
                f" to the tools, past {named(approval)}.",
                (approval.name, layer.name),
                "Approval is asked for in `after_model`, and those hooks run from the last layer"
                " to the first. A jump to the tools skips every hook still to come. Approval is"
                " safe if its hook runs first, or if it is asked for round each tool call.",
                _skip_fix(agent, approval, layer, hooks),
                Scenario(request, watch=f"Where {named(layer)} jumps, nobody is asked."),
            )


def _skip_fix(agent: Agent, approval: Any, jumper: Any, hooks: list[str]) -> Fix | None:
    if hooks == ["after_model"]:
        return fix(Move(jumper.name, approval.name))
    if not hasattr(approval, "interrupt_mode"):
        return None
    return fix(
        Configure(approval.name, "interrupt_mode", "per_call"),
        *outside_error_handling(agent, approval),
        caveat="Each call is then a question of its own, which takes one decision and not a list.",
    )


def _approval_retried(agent: Agent) -> Iterator[Check]:
    for retry in layers_of(agent, ToolRetryMiddleware):
        for approval in approvals_inside(agent, retry):
            tools = _covered(guarded_by(agent, approval), retry)
            if not tools or not retry.max_retries:
                continue
            yield Check(
                "approval-retried",
                "finding",
                f"`{tools[0]}` can run twice on one approval: {named(approval)} asks inside"
                f" {named(retry)}.",
                (retry.name, approval.name),
                "After a failed try the retry passes through the approval, which asks again. To"
                " resume, the call starts over, so the first answer runs the tool once more. If"
                " the second answer is no, the model is told that the tool did not run. With the"
                " approval outside, one answer covers all the tries.",
                fix(*outside_error_handling(agent, approval)),
                _asked_again(agent, retry, approval, tools),
            )


def _asked_again(agent: Agent, retry: Any, approval: Any, tools: list[str]) -> Scenario | None:
    catches = layers_of(agent, ToolErrorMiddleware, after=retry)
    kind = _fault_among(retry.retry_on)
    for name in _given_tools(agent, tools):
        may_decide = {"approve", "reject"} <= set(approval.interrupt_on[name]["allowed_decisions"])
        if kind and may_decide and not any(_covered([name], catch) for catch in catches):
            return Scenario(
                asking_for(agent.tools[name]),
                (Trouble(kind, name),),
                ({"type": "approve"}, {"type": "reject"}),
                watch=f"Approved once and then rejected, `{name}` is called twice, and the model"
                " is told that it was not.",
            )
    return None
