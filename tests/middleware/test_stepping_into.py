"""Into, Over and Out among an agent's layers, and breakpoints on them."""

import asyncio
import copy
import queue
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents.middleware import PIIMiddleware, dynamic_prompt, wrap_model_call
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph

from graphstep import Breakpoint, Debugger, InputError
from graphstep.engine.watching.watcher import Watcher
from graphstep.features.middleware.scenarios import saying
from graphstep.models.offline import OfflineModel
from graphstep.models.tools import get_weather, refund
from tests.middleware.random_stacks import INPUT, plainly, random_agent, said
from tests.middleware.stacks import APPROVE, FLAKY, REFUND, WEATHER, blank, build, retry
from tests.middleware.stepping import both_modes, place, wrappers
from tests.oracle import ask_oracle


def walk(run, move=lambda run: run.step_into()):
    places = []
    while move(run).status == "paused":
        places.append(place(run))
    return places


@both_modes
def test_into_stops_at_each_layer_retry_and_call(start, mode):
    layers = [*mode, blank("Hook", "before_model"), *wrappers("Outer"), retry()]
    run = start(build(*layers, tools=[FLAKY]), WEATHER)
    if mode:
        run.step()
    turn = ["Hook in", "[model]", "Outer in", "model", "Outer out"]
    assert walk(run) == [
        *turn,
        "[tools]",
        *["Outer in", "ToolRetry in", "tool", "ToolRetry again", "tool", "ToolRetry again"],
        *["tool", "ToolRetry out", "Outer out", "[Hook.before_model]"],
        *turn,
    ]
    assert (run.status, run.where) == ("finished", None)


@both_modes
def test_over_and_out_go_by_the_onion_and_step_finishes_the_task(start, mode):
    run = start(build(*mode, *wrappers("A", "B", "C")), WEATHER)
    if mode:
        run.step()
    assert place(run.step_into().step_into()) == "B in"
    assert place(run.step_over()) == "B out"
    assert place(run.step_out()) == "A out"
    assert place(run.step_out()) == "[tools]"
    assert place(run.step_into().step_into().step_into().step_out()) == "B out"
    assert place(run.step()) == "[model]"
    assert run.step_into().resume().status == "finished"


def test_into_stops_at_the_calls_of_a_plain_node(start):
    def node(state):
        get_weather.invoke({"city": "Paris"})
        return {"messages": [OfflineModel().invoke("Hello")]}

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node")
    run = start(graph, {"messages": []})
    assert (run.step_into().where.kind, run.where.name) == ("tool", "get_weather")
    assert (run.step_over().where.kind, run.where.task) == ("model", "node")
    assert run.reply("Typed.").values["messages"][-1].text == "Typed."


def test_into_enters_a_sub_agent_and_comes_back_through_the_outer_layers(start):
    inner = build(*wrappers("Inner"), tools=[])

    @tool("get_weather")
    def delegate(city: str) -> str:
        """Get the weather in a city."""
        return inner.invoke(saying("Hello"))["messages"][-1].text

    run = start(build(*wrappers("Outer"), tools=[delegate]), WEATHER).step()
    assert walk(run)[:8] == [
        *["Outer in", "tool", "[tools/model]", "Inner in", "model", "Inner out"],
        *["Outer out", "[model]"],
    ]


@both_modes
def test_parallel_tool_calls_are_stepped_one_after_the_other(start, mode):
    question = saying("What is the weather in Paris and in Shanghai?")
    run = start(build(*mode, *wrappers("A")), question).run_to("tools")
    assert run.next == ["tools", "tools"]
    one = ["A in", "tool", "A out"]
    assert walk(run)[:8] == [*one, "[tools]", *one, "[model]"]

    run = start(build(*mode, *wrappers("A")), question).run_to("tools")
    run.breakpoints = [Breakpoint(layer="A", when="tool == 'get_weather'")]
    assert len(run.resume().view().waiting) == 2
    assert run.resume().status == "finished"


@dynamic_prompt
def polite(request):
    return "Be polite."


@wrap_model_call
def no_refunds(request, handler):
    return handler(request.override(tools=request.tools[:1]))


@pytest.mark.parametrize(
    ("point", "places", "reason"),
    [
        (Breakpoint(layer="polite"), ["polite in"] * 2, "breakpoint on polite"),
        (Breakpoint(layer="polite", on="return"), ["polite out"] * 2, "polite has returned"),
        (
            Breakpoint(layer="no_refunds", when="len(messages) > 1 and 'polite' in prompt"),
            ["no_refunds in"],
            "breakpoint on no_refunds, as len(messages) > 1 and 'polite' in prompt",
        ),
        (Breakpoint(on="prompt"), ["polite in"] * 2, "polite changed the prompt"),
        (Breakpoint(on="tools"), ["no_refunds in"] * 2, "no_refunds changed the tools"),
        (Breakpoint(on="messages"), ["PII[email] in"], "PII[email] changed the messages"),
        (Breakpoint(on="swallow"), ["ToolRetry out"], "ToolRetry swallowed an error"),
        (Breakpoint(layer="polite", on="tools"), [], None),
    ],
)
def test_breakpoints_on_layers(start, point, places, reason):
    layers = [PIIMiddleware("email"), polite, no_refunds, retry(max_retries=1)]
    run = start(build(*layers, tools=[FLAKY, refund]), INPUT, breakpoints=[point])
    reasons = set()

    def resume(run):
        reasons.add(run.resume().view().reason)
        return run

    assert walk(run, resume) == places
    assert reasons - {""} == ({reason} if reason else set())
    assert run.status == "finished"


@pytest.mark.parametrize(
    ("point", "words"),
    [
        (Breakpoint(layer="ToolRetry"), "no layer `ToolRetry`.*ToolRetryMiddleware"),
        (Breakpoint(on="everything"), "`on` may be `prompt`"),
        (Breakpoint(layer="ToolRetryMiddleware", node="model"), "exactly one"),
        (Breakpoint(on="prompt", when="promt"), "no key `promt`.*prompt"),
    ],
)
def test_a_breakpoint_that_could_never_be_met_is_refused(start, point, words):
    with pytest.raises(InputError, match=words):
        start(build(retry()), WEATHER, breakpoints=[point])


def test_stop_unwinds_a_task_that_is_paused_in_a_layer(start):
    run = start(build(*wrappers("A", "B")), WEATHER).step_into().step_into()
    assert run.stop().wait_ended(5)
    assert run.reader.history.model_calls == []


def test_a_restart_after_a_tool_has_run_does_not_run_it_again(tmp_path):
    paid = []

    @tool
    def refund(order: str, amount: int) -> str:
        """Refund an amount on an order."""
        paid.append(amount)
        return f"Payment {len(paid)}."

    graph, point = build(*wrappers("A"), tools=[refund]), Breakpoint(on="return", when="tool")
    with Debugger(graph, tmp_path / "runs.sqlite") as debugger:
        run = debugger.start(REFUND, breakpoints=[point]).resume()
    for _ in range(2):
        with Debugger(graph, tmp_path / "runs.sqlite") as debugger:
            assert place(debugger.open(run.id)) == "[tools]"
            run = debugger.open(run.id).resume()
            assert (place(run), run.layer_trace()[-1].pause.result) == ("A out", "Payment 1.")
    assert len(paid) == 1


def test_a_pause_does_not_count_against_a_layers_own_time_out(start):
    @wrap_model_call
    async def hurried(request, handler):
        return await asyncio.wait_for(handler(request), 1)

    run = start(build(hurried, tools=[]), saying("Hello")).step_into().step_into()
    time.sleep(1.1)
    assert run.resume().status == "finished"


@both_modes
def test_a_watched_program_pauses_in_a_layer_and_can_be_forked_there(tmp_path, mode):
    graph, points = build(*mode, *wrappers("A", "B")), [Breakpoint(layer="A", when="tool")]

    def program():
        return asyncio.run(graph.ainvoke(WEATHER)) if mode else graph.invoke(WEATHER)

    with (
        ThreadPoolExecutor() as pool,
        Watcher(tmp_path / "w.sqlite", breakpoints=points) as watcher,
    ):
        begun = queue.SimpleQueue()
        watcher.on_run.append(lambda run_id, _: begun.put(run_id))
        output = pool.submit(program)
        run = watcher.open(begun.get(timeout=60))
        while not (view := run.view()).reason and not output.done():
            run.wait_change(view.version, 0.05)
        assert [place(run), *(place(run.step_into()) for _ in range(3))] == [
            "A in",
            "B in",
            "tool",
            "B out",
        ]
        fork = run.change_result("Hail.")
        assert fork.resume().values["messages"][2].text == "Hail."
        run.resume()
        assert "Shanghai" in output.result(60)["messages"][2].text


@pytest.mark.parametrize("seed", range(24))
def test_stepping_into_everything_changes_nothing(start, seed):
    """Half of the runs mix in Over, Out and Step."""
    dice, kinds = random.Random(seed), set()
    moves = ["step_into"] * 4 + ["step_over", "step_out", "step"] * (seed % 4 > 1)
    run = start(random_agent(seed), copy.deepcopy(INPUT))
    while run.status in ("paused", "interrupted"):
        if run.status == "interrupted":
            run.answer({run.interrupts[0].id: APPROVE})
        else:
            kinds.add(run.where.kind)
            getattr(run, dice.choice(moves) if len(kinds) > 1 else "step_into")()
    watched = (list(run.path), said(run.values))
    if run.error:
        watched = f"{run.error.type}({run.error.message!r})"
    assert watched == ask_oracle(plainly, seed)
    assert len(kinds) > 1
