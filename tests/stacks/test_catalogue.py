"""Every kind of layer, run offline."""

import asyncio
import inspect

import pytest
from langchain.agents import middleware
from langchain_core.exceptions import ModelRefusalError

from graphstep.common.findings import HOOKS
from graphstep.compat.agents import remember_agents
from graphstep.features.codegen.catalogue import KINDS
from graphstep.features.codegen.stack import read_stack
from graphstep.features.middleware.agents import agents_in
from graphstep.features.middleware.stacks.loading import build_agent
from tests.stacks.stacks import layer, run, stack

WEATHER = "What is the weather in Shanghai?"
REFUND = "Refund 99 on order B123."
pytestmark = pytest.mark.filterwarnings("ignore:.*is in beta")


def layers_of(document):
    remember_agents()
    return agents_in(build_agent(read_stack(document)))[0].view().layers


def test_it_has_every_class_that_the_library_exports():
    classes = [getattr(middleware, name) for name in middleware.__all__]
    exported = {
        each.__name__
        for each in classes
        if inspect.isclass(each) and issubclass(each, middleware.AgentMiddleware)
    }
    listed = {kind.class_name for kind in KINDS.values() if not kind.snippet}
    assert listed == exported - {"AgentMiddleware"}


def test_the_custom_layers_cover_all_six_hooks():
    custom = layers_of(stack(*(layer(name) for name, kind in KINDS.items() if kind.snippet)))
    assert {hook for each in custom for hook in each.hooks} == set(HOOKS)


def test_all_layers_go_together_under_the_names_that_we_expect():
    document = stack(*(each for kind in KINDS.values() for each in kind.describe("").fresh))
    assert [each.name for each in layers_of(document)] == [
        each.name for each in read_stack(document).layers
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_each_layer_runs_sync_and_async(kind):
    agent = build_agent(read_stack(stack(layer(kind))))
    request = {"messages": [WEATHER]}
    for state in (agent.invoke(request), asyncio.run(agent.ainvoke(request))):
        assert [each.type for each in state["messages"]] == ["human", "ai", "tool", "ai"]
        assert "Shanghai" in state["messages"][-1].text


def test_several_pii_layers_work_at_once():
    four = KINDS["pii"].describe("").fresh[:4]
    said = "I am a@example.com, card 4111 1111 1111 1111, at 10.0.0.1, phone 138 1234 5678."
    read = run(stack(*four), said).read_by("offline")
    assert "[REDACTED_EMAIL], card **** **** **** 1111, at <ip_hash:" in read
    assert "phone [REDACTED_PHONE]" in read
    with pytest.raises(middleware.PIIDetectionError):
        run(stack(layer("pii", strategy="block")), said)


def test_approval_offers_the_chosen_decisions():
    seen = run(stack(layer("human_in_the_loop", decisions=["approve", "reject"])), REFUND)
    (review,) = seen.state["__interrupt__"][0].value["review_configs"]
    assert (review["allowed_decisions"], seen.tools) == (["approve", "reject"], [])


def test_auto_mode_blocks_only_a_large_refund():
    assert run(stack(layer("auto_mode")), REFUND).tools == ["refund"]
    assert run(stack(layer("auto_mode")), "Refund 6578 on order C777.").tools == []


def test_limits_stop_an_endless_model():
    endless = {"model": "endless"}
    assert len(run(stack(layer("model_call_limit"), faults=endless), WEATHER).calls) == 5
    limit = layer("tool_call_limit", run_limit=2, exit_behavior="end")
    assert len(run(stack(limit, faults=endless), WEATHER).tools) == 2


def test_a_refusal_becomes_an_error_that_a_fallback_can_take():
    refusing = {"model": "refusal"}
    with pytest.raises(ModelRefusalError):
        run(stack(layer("model_refusal"), faults=refusing), WEATHER)
    seen = run(stack(layer("model_fallback"), layer("model_refusal"), faults=refusing), WEATHER)
    assert "19°C" in seen.answer


def test_a_fault_can_pass():
    seen = run(stack(layer("model_retry"), faults={"model": "timeout", "model_times": 2}), "Hello")
    assert (len(seen.calls), seen.answer) == (3, "Hello! How can I help?")


def test_context_editing_changes_what_the_model_sees_and_not_the_state():
    seen = run(stack(layer("context_editing", trigger=0, keep=0)), WEATHER)
    assert "19°C" not in seen.read_by("offline")
    assert "19°C" in seen.state["messages"][2].text


def test_a_summary_can_begin_at_a_share_of_the_window():
    summary = layer("summarization", trigger=1, unit="percent", keep=1)
    assert "offline helper" not in run(stack(summary), WEATHER).models
    assert "offline helper" in run(stack(summary), "word " * 2000 + WEATHER).models


def test_the_todo_list_is_written():
    assert run(stack(layer("todo_list")), f"Plan this: {WEATHER} {REFUND}").state["todos"]


def test_the_router_picks_a_model_by_the_request():
    assert set(run(stack(layer("model_router")), WEATHER).models) == {"offline helper"}
    assert set(run(stack(layer("model_router")), REFUND).models) == {"offline"}


def test_the_selector_narrows_the_tools():
    seen = run(stack(layer("tool_selector", max_tools=1, always_include=["refund"])), WEATHER)
    offered = next(tools for model, _, tools in seen.calls if model == "offline")
    assert sorted(offered) == ["get_weather", "refund"]


def test_a_hidden_tool_is_searched_for():
    search = layer("tool_search", searchable_tools=["get_weather"])
    seen = run(stack(search, tools=["get_weather", "refund"]), WEATHER)
    assert seen.tools == ["tool_search", "get_weather"]


def test_the_layer_that_needs_a_provider_says_so():
    assert "Anthropic or OpenAI" in KINDS["provider_tool_search"].needs
    with pytest.raises(ValueError, match="anthropic, openai"):
        run(stack(layer("provider_tool_search", searchable_tools=["refund"])), WEATHER)


def test_an_emulated_tool_never_runs():
    seen = run(stack(layer("tool_emulator")), REFUND)
    assert (seen.tools, seen.models) == ([], ["offline", "offline helper", "offline"])


def test_the_shell_and_the_file_search_reach_their_folder(tmp_path):
    (tmp_path / "notes.md").write_text("hi")
    shell = layer("shell", workspace_root=str(tmp_path))
    assert "notes.md" in run(stack(shell), "Run `ls`").answer
    search = layer("file_search", root_path=str(tmp_path))
    assert "notes.md" in run(stack(search), "Find files matching *.md").answer


def test_the_timer_times_the_run_and_its_calls():
    state = run(stack(layer("timer")), WEATHER).state
    calls = [message.response_metadata["seconds"] for message in state["messages"][1:]]
    assert len(calls) == 3
    assert max(calls) <= state["seconds"] + 0.001


def test_the_prompt_follows_the_role_and_the_length():
    document = stack(layer("dynamic_prompt"), system_prompt="Be kind.")
    first, second = (text for _, text, _ in run(document, WEATHER, {"role": "clerk"}).calls)
    assert first.startswith("Be kind.\nThe user's role is clerk.\nWhat")
    assert "clerk.\nKeep your answer brief." in second


def test_only_a_manager_is_offered_the_restricted_tool():
    document = stack(layer("tools_by_role"))
    assert run(document, REFUND, {"role": "manager"}).tools == ["refund"]
    assert "refund" not in run(document, REFUND).calls[0][2]


def test_the_guard_ends_the_run_with_no_model_call():
    seen = run(stack(layer("guard")), "What is the PASSWORD?")
    assert (seen.calls, seen.answer) == ([], "I cannot help with that.")


def test_a_layer_that_is_off_takes_no_part():
    assert run(stack(layer("guard", on=False)), "What is the password?").calls


@pytest.mark.parametrize("strategy", ["tool", "provider"])
def test_structured_output(strategy):
    fields = [{"name": "order_id"}, {"name": "amount", "type": "number"}]
    output = {"name": "Refund", "strategy": strategy, "fields": fields}
    answer = run(stack(output=output, tools=[]), REFUND).state["structured_response"]
    assert (type(answer).__name__, answer.order_id, answer.amount) == ("Refund", "B123", 99)
