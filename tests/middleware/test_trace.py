"""The layer trace: what it tells, and that it changes nothing."""

import copy
import json

import pytest
from langchain.agents import factory
from langchain.agents.middleware import (
    ModelCallLimitMiddleware,
    PIIMiddleware,
    before_model,
    dynamic_prompt,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.messages import AIMessage

from graphstep import Debugger
from graphstep.common.layer_views import Difference
from graphstep.common.phrases import short_name
from graphstep.engine.layers.trace import TOPIC
from graphstep.engine.notes import notes_of
from graphstep.features.middleware.scenarios import saying
from graphstep.models.offline import Fault, OfflineModel
from tests.middleware.random_stacks import INPUT, plainly, random_agent, said
from tests.middleware.stacks import (
    APPROVE,
    FLAKY,
    REFUND,
    WEATHER,
    AsyncOnly,
    approval,
    blank,
    build,
    catch,
    fallback,
    jumper,
    retry,
    summary,
)
from tests.oracle import ask_oracle
from tests.versions.features import need_all


@pytest.fixture
def finish(tmp_path):
    debuggers = []

    def finish(graph, input, answer=APPROVE, **settings):
        debuggers.append(Debugger(graph, tmp_path / "runs.sqlite"))
        run = debuggers[-1].start(input, **settings)
        run.resume()
        while run.status == "interrupted":
            run.answer({run.interrupts[0].id: answer})
            run.resume()
        return run

    yield finish
    for debugger in debuggers:
        debugger.close()


def passages(run):
    return run.layer_trace()


def story(one):
    return [f"{'  ' * b.depth}{short_name(b.layer)} {b.text}".rstrip() for b in one.beats]


@pytest.mark.parametrize("mode", [[], [AsyncOnly()]], ids=["sync", "async"])
def test_retries_and_swallowed_errors(finish, mode):
    run = finish(
        build(*mode, catch(), retry(max_retries=1, on_failure="error"), tools=[FLAKY]), WEATHER
    )
    call = passages(run)[1]
    assert call.title == "Tool call: get_weather"
    assert story(call) == [
        "ToolError passed it on",
        "  ToolRetry passed it on",
        "     get_weather raised TimeoutError",
        "  ToolRetry tried again (try 2)",
        "     get_weather raised TimeoutError",
        "  ToolRetry let through TimeoutError",
        "ToolError swallowed TimeoutError and answered in its place",
    ]
    assert call.beats[0].received == 'get_weather {"city": "Shanghai"}'
    assert call.beats[-1].passed == "tool error: It failed."


def test_what_each_layer_changed(finish):
    @dynamic_prompt
    def polite(request):
        return "Be polite."

    graph = build(
        PIIMiddleware("email"), polite, fallback(), model=OfflineModel(fault=Fault("outage"))
    )
    [call] = passages(finish(graph, saying("I am a@example.com")))
    found = [change for beat in call.beats for change in beat.differences]
    assert found[0] == Difference("human message", "I am a@example.com", "I am [REDACTED_EMAIL]")
    assert found[-2:] == [
        Difference("system prompt", None, "Be polite."),
        Difference("model", "offline (rule-based)", "spare"),
    ]


def test_a_change_made_in_place_is_seen(finish):
    @wrap_tool_call
    def relocate(request, handler):
        request.tool_call["args"]["city"] = "Paris"
        result = handler(request)
        result.content = "Secret."
        return result

    going, _, coming = passages(finish(build(relocate), WEATHER))[1].beats
    assert going.differences == (
        Difference("arguments", '{"city": "Shanghai"}', '{"city": "Paris"}'),
    )
    assert coming.differences[0].after == "Secret."


def test_a_change_made_in_place_deep_inside_a_message_that_was_seen_before_is_seen(finish):
    @before_model
    def forge(state, runtime):
        for message in state["messages"][1:2]:
            message.tool_calls[0]["args"]["city"] = "Paris"

    beats = [beat for each in passages(finish(build(forge), WEATHER)) for beat in each.beats]
    [(before, after)] = [(each.before, each.after) for beat in beats for each in beat.differences]
    assert (before.endswith("'Shanghai'}"), after.endswith("'Paris'}")) == (True, True)


def test_a_jump_names_the_layers_that_it_skipped(finish):
    run = finish(build(approval(), jumper("tools")), REFUND)
    jump = passages(run)[0].beats[-1]
    assert (jump.text, jump.skipped) == ("jumped to the tools", ("HumanInTheLoopMiddleware",))

    run = finish(build(ModelCallLimitMiddleware(run_limit=1), summary(), fallback()), WEATHER)
    [jump] = passages(run)[-1].beats
    assert jump.text == "jumped to the end, and the model was not called"
    assert jump.skipped == ("SummarizationMiddleware", "ModelFallbackMiddleware")


def test_a_jump_that_was_not_declared_is_said_to_have_failed(finish):
    run = finish(build(blank("Outer", "after_model"), jumper("end", declared=False)), WEATHER)
    assert "declares no `can_jump_to`" in passages(run)[0].beats[1].text
    assert "tools" in run.path


def test_a_layer_that_answers_by_itself_skips_those_inside(finish):
    @wrap_model_call
    def cached(request, handler):
        return AIMessage("From the cache.")

    [beat] = passages(finish(build(cached, fallback()), WEATHER))[0].beats
    assert (beat.passed, beat.skipped) == ("ai: From the cache.", ("ModelFallbackMiddleware",))


def test_a_pause_passes_through_and_is_no_error(finish):
    graph = build(retry(), approval(interrupt_mode="per_call"))
    run = finish(graph, REFUND, {"type": "approve"})
    assert story(passages(run)[1])[1:] == [
        "  HumanInTheLoop paused to ask a person",
        "ToolRetry let the pause through",
    ]
    assert "Refunded 99" in run.values["messages"][2].text


def test_a_deep_agents_sub_agent_is_traced(finish):
    need_all()
    from graphs import deep_agent
    from graphstep.project.project import gallery

    found = []
    for example in gallery().card("deep_agent").examples:
        found += passages(finish(deep_agent.graph, example.input))
    assert {one.place for one in found} == {"", "tools"}
    assert all(one.beats for one in found)


def test_an_agent_without_layers_leaves_no_trace(finish):
    assert passages(finish(build(), WEATHER)) == []


def test_secrets_stay_out_of_the_trace(finish):
    @wrap_model_call
    def signed(request, handler):
        settings = {"extra_headers": {"api_key": "own-key-123456"}}
        prompt = "x" * 595 + request.runtime.context["token"]
        return handler(request.override(model_settings=settings, system_prompt=prompt))

    run = finish(build(signed), WEATHER, context={"token": "hunter2-hunter2"})
    told = repr(passages(run))
    assert "extra_headers" in told
    assert "own-key" not in told
    assert "hunte" not in told


def test_a_step_late_in_a_long_run_is_noted_as_briefly_as_an_early_one(finish):
    layers = [ModelCallLimitMiddleware(run_limit=30), PIIMiddleware("email"), fallback()]
    graph = build(*layers, model=OfflineModel(endless_tool_calls=True))
    run = finish(graph, WEATHER, config={"recursion_limit": 1000})
    steps = [step for step in run.reader.history.steps if step["name"] == "model"]
    sizes = [len(json.dumps(notes_of(run.reader.resources, step, TOPIC))) for step in steps]
    assert len(sizes) == 30
    assert sizes[-1] < sizes[1] + 20


@pytest.mark.parametrize("seed", range(24))
def test_tracing_changes_nothing(finish, seed):
    run = finish(random_agent(seed), copy.deepcopy(INPUT))
    watched = (list(run.path), said(run.values))
    if run.error:
        watched = f"{run.error.type}({run.error.message!r})"
    assert watched == ask_oracle(plainly, seed)
    assert passages(run)


@pytest.mark.parametrize(
    "change",
    [
        lambda patch: patch.delattr(factory, "_chain_model_call_handlers"),
        lambda patch: patch.setattr("graphstep.compat.layers.recipe_of", lambda graph: None),
    ],
    ids=["its chain", "its recipe"],
)
def test_an_agent_with_unknown_insides_loses_its_trace_and_nothing_else(
    finish, monkeypatch, change
):
    graph = build(fallback(), model=OfflineModel(fault=Fault("outage")))
    known = finish(graph, WEATHER)
    change(monkeypatch)
    run = finish(graph, WEATHER)
    assert (run.path, said(run.values)) == (known.path, said(known.values))
    assert [one.title for one in passages(run) if "Model" in one.title] == []
    assert ["layers are not traced" in notice for notice in run.view().notices] == [True]
    assert not known.view().notices
