"""Each check: its scenario shows the trouble, its fix ends it, and it is silent if harmless."""

from dataclasses import replace

import pytest
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    PIIMiddleware,
    ToolCallLimitMiddleware,
    before_model,
)
from langchain_core.messages import AIMessage

from graphstep.common.findings import Scenario
from graphstep.features.middleware.agents import agent_in
from graphstep.features.middleware.checks import agent_checks, fixes_for_findings
from graphstep.features.middleware.editing import changed
from graphstep.features.middleware.observing import observe
from graphstep.features.middleware.scenarios import saying
from graphstep.models.offline import OfflineModel
from graphstep.models.tools import (
    calculator,
    get_forecast,
    get_weather,
    look_up_order,
    refund,
    send_email,
)
from tests.middleware.stacks import (
    agent,
    approval,
    build,
    catch,
    fallback,
    jumper,
    model_retry,
    retry,
    summary,
)
from tests.versions.features import LACKING, has, lacks

ADDRESS = "customer@example.com"


def codes(subject):
    return [check.code for check in agent_checks(subject)]


def before_and_after(code, subject):
    """What the check's scenario shows without its fix, and with it."""
    [check] = [check for check in agent_checks(subject) if check.code == code]
    faults = check.scenario.faults
    assert code not in codes(agent_in(changed(subject, check.fix.edits)))
    graphs = (changed(subject, edits, faults) for edits in ((), check.fix.edits))
    return [observe(graph, replace(check.scenario, faults=())) for graph in graphs]


def need_pii_to_read_history():
    """Where it does not, the order is no cure, and so must be no finding."""
    layers = [PIIMiddleware("email"), summary()]
    chat = saying(ADDRESS, *["And so on, and so forth."] * 12)
    if models_saw(observe(agent(*layers).graph, Scenario(chat)), ADDRESS):
        assert "pii-after-summary" not in codes(agent(*reversed(layers)))
        assert LACKING
        lacks("PII layer that reads earlier messages")


def tries(seen):
    return sum(count for _, count in seen.tools)


def models_saw(seen, text):
    return any(text in said for request in seen.sequence for _, said in request.messages)


@pytest.mark.parametrize(
    "tool", [get_weather, refund, look_up_order, calculator, get_forecast, send_email]
)
def test_retry_shadowed(tool):
    before, after = before_and_after("retry-shadowed", agent(retry(), catch(), tools=[tool]))
    assert (tries(before), before.tool_errors) == (1, 1)
    assert (tries(after), after.tool_errors) == (3, 0)


def test_fallback_shadowed():
    before, after = before_and_after("fallback-shadowed", agent(fallback(), model_retry()))
    assert [request.model == "spare" for request in before.sequence] == [False] * 3
    assert before.ending.startswith("Model call failed after 3 attempts")
    assert [request.model == "spare" for request in after.sequence] == [False] * 3 + [True]


@pytest.mark.parametrize(
    ("trigger", "keep"),
    [
        (("messages", 12), ("messages", 4)),
        (("tokens", 500), ("messages", 20)),
        ([{"tokens": 3000, "messages": 7}], ("tokens", 300)),
    ],
)
def test_pii_after_summary(trigger, keep):
    need_pii_to_read_history()
    subject = agent(summary(trigger, keep), PIIMiddleware("email"))
    before, after = before_and_after("pii-after-summary", subject)
    assert models_saw(before, ADDRESS)
    assert models_saw(after, "[REDACTED_EMAIL]")
    assert not models_saw(after, ADDRESS)


def test_pii_is_not_moved_to_where_a_jump_would_skip_it():
    need_pii_to_read_history()
    subject = agent(summary(), jumper("tools"), PIIMiddleware("email", apply_to_output=True))
    fixed = agent_in(changed(subject, fixes_for_findings(subject)))
    assert list(fixed.names) == ["Jumper", "PIIMiddleware[email]", "SummarizationMiddleware"]


def test_pii_after_summary_with_a_pattern():
    need_pii_to_read_history()
    subject = agent(summary(), PIIMiddleware("phone", detector=r"1[3-9]\d{9}"))
    before, after = before_and_after("pii-after-summary", subject)
    assert models_saw(before, "13800138000")
    assert not models_saw(after, "13800138000")


@before_model(can_jump_to=["tools"])
def shortcut(state, runtime):
    if state["messages"][-1].type != "human":
        return None
    call = {"name": "refund", "args": {"order_id": "B123", "amount": 9}, "id": "direct"}
    return {"messages": [AIMessage("", tool_calls=[call])], "jump_to": "tools"}


@pytest.mark.parametrize("layer", [jumper("tools"), shortcut])
def test_approval_skippable(layer):
    if layer is shortcut and not has(HumanInTheLoopMiddleware, "interrupt_mode"):
        [check] = [c for c in agent_checks(agent(approval(), layer)) if c.severity == "finding"]
        assert (check.code, check.fix) == ("approval-skippable", None)
        return
    before, after = before_and_after("approval-skippable", agent(approval(), layer))
    assert (tries(before), before.questions) == (1, ())
    assert (tries(after), after.status) == (0, "waiting")


def test_approval_retried():
    subject = agent(retry(), approval(interrupt_mode="per_call"))
    before, after = before_and_after("approval-retried", subject)
    assert (tries(before), len(before.questions)) == (2, 2)
    assert (tries(after), len(after.questions)) == (3, 1)


def test_per_call_approval_is_put_outside_the_retry():
    if not has(HumanInTheLoopMiddleware, "interrupt_mode"):
        lacks("approval for each call")
    subject = agent(catch(), retry(), approval(), shortcut)
    [check] = [check for check in agent_checks(subject) if check.severity == "finding"]
    assert check.fix.title == (
        'Set `interrupt_mode="per_call"` on `HumanInTheLoop`, and move `HumanInTheLoop` before'
        " `ToolError`"
    )


def test_pii_in_tool_arguments():
    layer = PIIMiddleware("email", apply_to_input=False, apply_to_output=True)
    before, after = before_and_after(
        "pii-tool-arguments", agent(layer, tools=[get_weather, send_email])
    )
    assert ADDRESS in str(before.tools)
    assert ADDRESS not in str(after.tools)


def test_pii_in_tool_results():
    before, after = before_and_after("pii-tool-results", agent(PIIMiddleware("email")))
    assert models_saw(before, ADDRESS)
    assert not models_saw(after, ADDRESS)


@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize(
    "limit",
    [
        ModelCallLimitMiddleware(run_limit=2),
        ToolCallLimitMiddleware(run_limit=2, exit_behavior="end"),
    ],
)
def test_limit_reset_by_approval(limit, mode):
    subject = agent(approval(interrupt_mode=mode), limit, tools=[refund])
    before, after = before_and_after("limit-reset-by-approval", subject)
    assert (tries(before), before.status) == (3, "waiting")
    assert (tries(after), after.status) == (2, "finished")


def test_approval_for_an_unknown_tool():
    before, after = before_and_after("approval-unknown-tool", agent(approval("refund_order")))
    assert (tries(before), before.questions) == (1, ())
    assert (tries(after), after.status) == (0, "waiting")


def test_a_retry_for_an_unknown_tool():
    subject = agent(retry(tools=["get_wether", "refund"]))
    [check] = [check for check in agent_checks(subject) if check.code == "retry-unknown-tool"]
    assert check.message.endswith(
        "`get_wether`, but the agent has no such tool. Is `get_weather` meant?"
    )


def test_no_call_limit():
    if ToolCallLimitMiddleware(run_limit=2).exit_behavior != "continue":
        lacks("tool call limit that lets the agent go on")
    unbounded = build(ToolCallLimitMiddleware(run_limit=2)).with_config(recursion_limit=9_999)
    subject = agent_in(unbounded)
    before, after = before_and_after("no-call-limit", subject)
    assert before.status == "endless"
    assert (after.status, len(after.sequence)) == ("finished", 25)


def only_bad_values(error, request):
    if isinstance(error, ValueError | KeyError):
        return "Bad value."
    return None


def all_but_passing_errors(error, request):
    if isinstance(error, (TimeoutError, ConnectionError)):
        raise error
    return "It failed."


def when_it_says_so(error, request):
    if "timed out" in str(error):
        return "Too slow."
    return None


def all_but_key_errors(error, request):
    if not isinstance(error, KeyError):
        return f"Failed: {error}"
    return None


@pytest.mark.parametrize(
    ("layers", "raises"),
    [
        ([retry(), catch()], True),
        ([retry(tools=["refund"]), catch(tools=["refund"])], True),
        ([retry(retry_on=(KeyError,)), catch(only_bad_values)], True),
        ([retry(), catch(tools=["refund"])], False),
        ([retry(), catch(when_it_says_so)], False),
        ([retry(), catch(all_but_key_errors)], False),
        ([retry(), catch(lambda error, request: getattr(error, "advice", None))], False),
    ],
)
def test_a_retry_is_made_to_raise_only_what_the_handler_is_sure_to_take(layers, raises):
    [check] = [check for check in agent_checks(agent(*layers)) if check.code == "retry-shadowed"]
    assert ('set `on_failure="error"` on `ToolRetry`' in check.fix.title) is raises
    assert len(check.fix.edits) == 1 + raises


HARMLESS = [
    ("approval-retried", [approval(interrupt_mode="per_call"), retry()]),
    ("approval-retried", [retry(), approval()]),
    ("approval-retried", [retry(max_retries=0), approval(interrupt_mode="per_call")]),
    ("approval-retried", [retry(tools=["get_weather"]), approval(interrupt_mode="per_call")]),
    ("retry-shadowed", [catch(), retry()]),
    ("retry-shadowed", [retry(max_retries=0), catch()]),
    ("retry-shadowed", [retry(tools=["refund"]), catch(tools=["get_weather"])]),
    ("retry-shadowed", [retry(), catch(tools=["absent"])]),
    ("retry-shadowed", [retry(), catch(lambda error, request: None)]),
    ("retry-shadowed", [retry(retry_on=(TimeoutError,)), catch(only_bad_values)]),
    ("retry-shadowed", [retry(retry_on=(TimeoutError,)), catch(all_but_passing_errors)]),
    ("retry-shadowed", [retry(), catch(lambda e, _: "No." if isinstance(e, KeyError) else None)]),
    ("fallback-shadowed", [model_retry(), fallback()]),
    ("fallback-shadowed", [fallback(), model_retry(on_failure="error")]),
    ("fallback-shadowed", [fallback(fallback_on=(KeyError,)), model_retry(retry_on=(OSError,))]),
    ("pii-after-summary", [PIIMiddleware("email"), summary()]),
    ("pii-after-summary", [summary(trigger=None), PIIMiddleware("email")]),
    ("pii-after-summary", [summary(), PIIMiddleware("ip", apply_to_input=False)]),
    ("approval-skippable", [jumper("tools"), approval()]),
    ("approval-skippable", [approval(), jumper("end")]),
    ("approval-skippable", [approval(), ToolCallLimitMiddleware(run_limit=1)]),
    ("approval-skippable", [approval(interrupt_mode="per_call"), jumper("tools")]),
    ("approval-skippable", [approval("absent"), jumper("tools")]),
    ("pii-tool-results", [PIIMiddleware("email", apply_to_tool_results=True)]),
    ("pii-tool-arguments", [PIIMiddleware("email")]),
    ("limit-reset-by-approval", [ModelCallLimitMiddleware(thread_limit=9), approval()]),
    ("limit-reset-by-approval", [ModelCallLimitMiddleware(run_limit=3)]),
    ("approval-unknown-tool", [approval()]),
    ("retry-unknown-tool", [retry()]),
    ("retry-unknown-tool", [retry(tools=[refund])]),
    ("no-call-limit", [ModelCallLimitMiddleware(run_limit=3)]),
    ("no-call-limit", [ToolCallLimitMiddleware(run_limit=3, exit_behavior="error")]),
]


@pytest.mark.parametrize(("code", "layers"), HARMLESS)
def test_a_harmless_configuration_is_let_be(code, layers):
    assert code not in codes(agent(*layers))


@pytest.mark.parametrize(
    "layers",
    [
        [retry(), catch(when_it_says_so)],
        [retry(retry_on=(ValueError,)), catch(only_bad_values)],
        [retry(tools=["refund"]), catch()],
    ],
)
def test_a_handler_that_may_take_a_retried_error_shadows_the_retry(layers):
    assert "retry-shadowed" in codes(agent(*layers))


def test_an_agent_without_tools_needs_no_advice_about_them():
    assert codes(agent(PIIMiddleware("email"), tools=[])) == []


def test_checks_call_nothing_of_the_users():
    need_pii_to_read_history()
    calls = []

    class Counting(OfflineModel):
        def _generate(self, *arguments, **options):
            calls.append("model")

    def spy(*arguments):
        calls.append(arguments)
        return []

    layers = [summary(), PIIMiddleware("id", detector=spy), retry(retry_on=spy), catch(spy)]
    found = codes(agent(*layers, model=Counting()))
    assert {"pii-after-summary", "retry-shadowed"} <= set(found)
    assert calls == []


def test_all_findings_can_be_fixed_together():
    need_pii_to_read_history()
    layers = [summary(), fallback(), approval(), retry(), model_retry(), PIIMiddleware("email")]
    subject = agent(*layers, PIIMiddleware("ip"), catch(), jumper("tools"))
    assert sum(check.severity == "finding" for check in agent_checks(subject)) == 5
    fixed = agent_in(changed(subject, fixes_for_findings(subject)))
    assert {check.severity for check in agent_checks(fixed)} == {"advice"}
