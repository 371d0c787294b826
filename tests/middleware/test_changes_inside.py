"""Changing a request or result at a pause among layers, and debugging from a row of a trace."""

import pytest
from langchain.agents.middleware import PIIMiddleware
from langchain_core.tools import tool

from graphstep import Breakpoint, Debugger, InputError, NotFoundError, RunStateError
from graphstep.analysis.inspector import Inspector
from graphstep.features.middleware.scenarios import saying
from graphstep.models.offline import Fault, OfflineModel
from graphstep.project.run_files.exporting import export_run
from graphstep.project.run_files.importing import import_run
from tests.middleware.random_stacks import INPUT, random_agent, said
from tests.middleware.stacks import (
    APPROVE,
    FLAKY,
    REFUND,
    WEATHER,
    approval,
    build,
    model_retry,
    retry,
)
from tests.middleware.stepping import both_modes, place, wrappers


def into(run, wanted, task):
    while (place(run), run.where.task) != (wanted, task):
        run.step_into()
    return run


def texts(run):
    assert run.resume().status == "finished"
    return [message.text for message in run.values["messages"]]


def rows(run):
    return [f"{beat.layer} {beat.text}".strip() for beat in run.layer_trace()[-1].beats]


@both_modes
def test_a_changed_request_reaches_the_model_in_a_fork_alone(start, mode):
    run = into(start(build(*mode, *wrappers("A", "B")), WEATHER), "B in", "model")
    fork = run.change_request(system_prompt="Be brief.", tools=["refund"], messages={0: "Hi"})
    pause = fork.layer_trace()[-1].pause
    assert (place(fork), pause.prompt, pause.tools) == ("B in", "Be brief.", ("refund",))
    assert rows(fork)[-2:] == [
        "B you changed system prompt, tools, messages",
        "B is about to get the request",
    ]
    assert texts(fork)[0] == WEATHER["messages"][0]["content"]
    sent = Inspector(fork).model_call(number=1)
    assert ([m.text for m in sent.request], len(sent.tools)) == (["Be brief.", "Hi"], 1)
    assert place(run) == "B in"
    assert "Shanghai" in texts(run)[2]


@both_modes
@pytest.mark.parametrize("at", ["A in", "tool", "A out"])
def test_a_tools_arguments_and_result_can_be_changed_anywhere(start, mode, at):
    run = into(start(build(*mode, *wrappers("A")), WEATHER), at, "tools")
    assert "Paris" in texts(run.change_request(args={"city": "Paris"}))[2]
    fork = run.change_result("Hail.")
    assert place(fork) == at
    assert texts(fork)[2] == "Hail."


def test_a_changed_reply_goes_out_through_the_outer_layers(start):
    run = into(start(build(*wrappers("A", "B")), WEATHER), "B out", "model")
    assert run.layer_trace()[-1].pause.tool_calls[0]["name"] == "get_weather"
    call = {"name": "get_weather", "args": {"city": "Paris"}}
    fork = run.change_result({"content": "One moment.", "tool_calls": [call]})
    assert fork.step_into().layer_trace()[-1].pause.result == "One moment."
    assert "Paris" in texts(fork)[2]
    assert Inspector(fork).model_call(number=1).origin == "replayed"


@both_modes
def test_a_raised_error_meets_the_layers_round_it(start, mode):
    run = into(start(build(*mode, retry(retry_on=(TimeoutError,))), WEATHER), "tool", "tools")
    fork = run.raise_here("TimeoutError: too slow")
    assert place(fork.step_into()) == "ToolRetry again"
    assert "Shanghai" in texts(fork)[2]

    class OwnError(Exception):
        pass

    failed = into(start(build(*mode, *wrappers("A")), WEATHER), "A out", "model")
    failed = failed.raise_here(OwnError("no")).resume()
    assert (failed.error.type, failed.error.message) == ("OwnError", "no")


@both_modes
def test_a_layer_is_skipped_for_this_call_only(start, mode):
    run = start(build(*mode, retry(), tools=[FLAKY]), WEATHER)
    fork = into(run, "ToolRetry again", "tools").skip_layer()
    assert place(fork) == "ToolRetry in"
    assert fork.resume().error.type == "TimeoutError"
    assert "Shanghai" in texts(run)[2]

    run = start(build(*mode, PIIMiddleware("email")), INPUT)
    fork = into(run, "PII[email] in", "PIIMiddleware[email].before_model").skip_layer()
    assert "[REDACTED_EMAIL]" in texts(fork)[0]
    assert "a@example.com" in Inspector(fork).model_call(number=1).request[0].text


def test_changes_add_up_and_outlast_a_restart_a_fork_and_a_file(tmp_path):
    graph = build(*wrappers("A", "B"))
    with Debugger(graph, tmp_path / "runs.sqlite") as debugger:
        run = into(debugger.start(WEATHER), "A in", "tools")
        fork = into(run.change_request(args={"city": "Paris"}), "B in", "tools").skip_layer()
        file = export_run(debugger.resources, fork.id)
    with Debugger(graph, tmp_path / "runs.sqlite") as debugger:
        reopened = debugger.open(fork.id)
        assert place(reopened) == "[tools]"
        assert "Paris" in texts(reopened.fork())[2]
        assert "B you skipped it" in rows(reopened.step())
    with Debugger(graph, tmp_path / "other.sqlite") as debugger:
        card = import_run(debugger.resources.database, "python", file, lambda _: graph)
        assert "Paris" in texts(debugger.open(card.id))[2]


@pytest.mark.parametrize(
    ("at", "change", "words"),
    [
        (
            "A in",
            lambda run: run.change_request(args={}),
            "`system_prompt`, `messages` and `tools`",
        ),
        ("A in", lambda run: run.change_request(tools=["nope"]), "of `get_weather` and `refund`"),
        ("A in", lambda run: run.change_request(messages={3: "Hi"}), "This request has 1"),
        ("A in", lambda run: run.change_request(system_prompt="<secret>"), "stands for a secret"),
        ("A in", lambda run: run.change_result({"status": "error"}), "`content` and `tool_calls`"),
        ("A in", lambda run: run.raise_here("TimeoutErorr"), "TimeoutError"),
        ("A in", lambda run: run.raise_here(SystemExit), "no error that a layer"),
        ("model", lambda run: run.skip_layer(), "Only a layer can be skipped"),
    ],
)
def test_a_bad_change_is_refused_and_stores_nothing(tmp_path, at, change, words):
    with Debugger(build(*wrappers("A")), tmp_path / "runs.sqlite") as debugger:
        run = debugger.start(WEATHER)
        with pytest.raises(RunStateError, match="Step into one first"):
            change(run)
        with pytest.raises(InputError, match=words):
            change(into(run, at, "model"))
        assert len(debugger.runs()) == 1


@pytest.mark.parametrize("in_sub_agent", [False, True])
def test_going_back_inside_a_task_runs_no_tool_again(start, in_sub_agent):
    paid = []

    @tool
    def refund(order: str, amount: int) -> str:
        """Refund an amount on an order."""
        paid.append(amount)
        return "Paid."

    inner = build(tools=[refund])

    @tool("get_weather")
    def delegate(city: str) -> str:
        """Get the weather in a city."""
        return inner.invoke(REFUND)["messages"][-1].text

    tools, question = ([delegate], WEATHER) if in_sub_agent else ([refund], REFUND)
    run = into(start(build(*wrappers("A"), tools=tools), question), "A out", "tools")
    assert texts(run.change_result("Dry."))[2] == "Dry."
    assert texts(run.skip_layer()) == texts(run)
    assert len(paid) == 1


def test_a_change_in_one_of_two_parallel_calls_leaves_the_other(start):
    run = start(build(*wrappers("A")), saying("What is the weather in Paris and in Shanghai?"))
    run.breakpoints = [Breakpoint(layer="A", when="args['city'] == 'Shanghai'")]
    fork = run.resume().change_result("Hail.")
    fork.breakpoints = []
    paris, shanghai = texts(fork)[2:4]
    assert ("Paris" in paris, shanghai) == (True, "Hail.")


def test_a_task_that_had_asked_is_replayed_with_its_answer(start):
    run = start(build(approval(interrupt_mode="per_call"), *wrappers("A")), REFUND).resume()
    run.answer({run.interrupts[0].id: {"type": "approve"}})
    call = run.layer_trace()[-1]
    assert place(run.debug_from(call, 1)) == "A in"
    with pytest.raises(NotFoundError, match="no place to pause at"):
        run.debug_from(call, 99)


@pytest.mark.parametrize("source_goes_on", [False, True])
def test_a_models_failures_are_replayed_on_the_way(start, source_goes_on):
    graph = build(model_retry(), model=OfflineModel(fault=Fault("timeout", times=2)))
    run = into(start(graph, WEATHER), "ModelRetry again", "model")
    if source_goes_on:
        run.step()
    fork = run.debug_from(run.layer_trace()[0], 2)
    assert place(fork) == "ModelRetry again"
    tones = [beat.tone for beat in fork.step().layer_trace()[0].beats if beat.way == "centre"]
    assert tones == ["error", "error", "quiet"]


def test_a_fork_in_mid_retry_suffers_a_simulated_fault_as_often_as_its_source(start):
    run = into(start(build(retry(), tools=[FLAKY]), WEATHER), "ToolRetry again", "tools")
    fork = run.debug_from(run.layer_trace()[-1], 2)
    assert rows(fork.step()) == rows(run.step())
    assert sum("raised" in row for row in rows(fork)) == 2


def test_a_replay_that_goes_another_way_says_so(start):
    @tool
    def get_weather(city: str) -> str:
        """Get the weather in a city."""
        raise TimeoutError

    run = into(start(build(retry(), tools=[get_weather]), WEATHER), "ToolRetry again", "tools")
    get_weather.func = lambda city: "Dry."  # With other code, its error is not replayed.
    fork = run.raise_here(ValueError)
    assert place(fork) == "[model]"
    assert any("did not come to the place" in notice for notice in fork.view().notices)


@pytest.mark.parametrize("seed", range(4))
def test_debugging_from_any_row_pauses_there_and_ends_as_the_source_did(start, seed):
    def finish(run):
        while run.status in ("paused", "interrupted"):
            run.answer({run.interrupts[0].id: APPROVE}) if run.interrupts else run.resume()
        return run.status, said(run.values)[-1][:2]

    def told(beats):
        return [beat.text for beat in beats if beat.tone != "asked"]

    run = start(random_agent(seed), INPUT)
    ending, forks = finish(run), 0
    for passage in run.layer_trace()[:2]:
        for row, beat in enumerate(passage.beats):
            fork = run.debug_from(passage, row)
            there = fork.layer_trace()[-1]
            assert there.pause.point == beat.point
            assert told(there.beats[:-1]) == told(passage.beats[:row])
            assert finish(fork) == ending
            forks += 1
    assert forks > 1
