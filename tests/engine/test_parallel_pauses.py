"""Every kind of pause holds all the parallel tasks that it matches."""

import asyncio
import random
import threading

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.func import task
from langgraph.prebuilt import ToolNode

from graphstep import Breakpoint, Budget, Debugger
from tests.engine.driving import finish, move
from tests.engine.shapes import Model, chain, chat, fan, line, ping_tool, sends, visit

EMPTY = {"trail": []}
AT_PING = [Breakpoint(tool="ping")]


def calls(*texts):
    return [{"name": "ping", "args": {"text": text}, "id": text} for text in texts]


class AllAtOnce(Model):
    def _generate(self, messages, stop=None, run_manager=None, **options):
        reply = AIMessage("", tool_calls=calls(*"abc") if len(messages) == 1 else [])
        return ChatResult(generations=[ChatGeneration(message=reply)])


def held(run):
    return sorted(each.detail for each in run.view().waiting if each.detail.startswith("ping"))


def pinging(log, text):
    return lambda state: {"trail": [ping_tool(log).invoke({"text": text})]}


@pytest.mark.parametrize("approved", [False, True])
def test_a_tool_breakpoint_holds_each_of_an_agents_calls(debug, approved):
    log = []
    layers = [HumanInTheLoopMiddleware({"ping": True})] * approved
    agent = create_agent(AllAtOnce(), [ping_tool(log)], middleware=layers)
    run = debug(agent).start(chat(), breakpoints=AT_PING).resume()
    if approved:
        move(run, None).resume()
    assert (held(run), log) == ([f'ping {{"text": "{text}"}}' for text in "abc"], [])
    assert (len(held(run.step())), len(log)) == (2, 1)
    assert (run.resume().status, sorted(log)) == ("finished", ["ping a", "ping b", "ping c"])


def test_a_step_past_one_call_is_held_at_the_nodes_next(debug):
    log = []
    node = ToolNode([ping_tool(log)])
    asked = [AIMessage("", tool_calls=calls("a", "b"))]
    graph = chain(("tools", lambda state: {"trail": node.invoke(asked)}))
    run = debug(graph).start(EMPTY, {"max_concurrency": 1}, breakpoints=AT_PING).resume()
    assert (held(run.step()), log) == (['ping {"text": "b"}'], ["ping a"])


def test_a_task_under_way_is_held_after_another_has_paused_the_run(debug):
    log, paused = [], threading.Event()

    def late(state):
        paused.wait(10)
        return pinging(log, "late")(state)

    def early(state):
        run.pause()
        paused.set()
        return {}

    run = debug(fan(("late", late), ("early", early))).start(EMPTY, breakpoints=AT_PING)
    assert (held(run.resume()), log) == (['ping {"text": "late"}'], [])


def test_each_breakpoint_that_parallel_tasks_meet_is_named(debug):
    log = []
    graph = fan(("a", pinging(log, "a")), ("sub", line(log, "x")))
    run = debug(graph).start(EMPTY, breakpoints=[*AT_PING, Breakpoint(node="sub/x")]).resume()
    assert (run.view().reason, log) == ("about to call the tool ping; breakpoint on sub/x", [])


def asking_model(asked):
    return sends(lambda state: {"trail": [Model(calls=asked).invoke("hi").content]})


def test_run_to_model_holds_every_call_for_a_reply(debug):
    asked = []
    run = debug(asking_model(asked)).start(EMPTY).run_to_model()
    for _ in range(4):
        run.reply("typed")
    assert (run.resume().values["trail"].count("typed"), asked) == (4, [])


def test_a_budget_of_model_calls_is_not_overspent_in_parallel(debug):
    asked = []
    run = debug(asking_model(asked)).start(EMPTY).resume(Budget(model_calls=2))
    assert (run.status, len(asked)) == ("paused", 2)


@pytest.mark.parametrize("point", [AT_PING[0], Breakpoint(node="sub/pay")])
def test_a_failure_beside_a_breakpoint_does_not_let_it_through(debug, point):
    log = []
    inner = chain(("first", visit([], "first")), ("pay", pinging(log, "paid")))
    graph = fan(("sub", inner), ("boom", lambda state: 1 / 0))
    run = debug(graph).start(EMPTY, breakpoints=[point]).step("sub").step("boom")
    assert (run.status, run.next, log) == ("paused", ["sub/pay"], [])
    assert (run.resume().error.node, log) == ("boom", ["ping paid"])


def test_a_task_that_runs_again_after_a_restart_is_held_again(db):
    log = []
    inner = line([], "x")
    graph = chain(("a", lambda state: pinging(log, "a")(inner.invoke(state))))
    with Debugger(graph, db) as debugger:
        run_id = debugger.start(EMPTY, breakpoints=AT_PING).resume().id
    with Debugger(graph, db) as debugger:
        run = debugger.open(run_id).resume()
        assert (held(run), log) == (['ping {"text": "a"}'], [])
        assert (run.resume().status, log) == ("finished", ["ping a"])


def test_a_call_that_cannot_wait_is_not_said_to_be_waiting(debug):
    log = []

    async def blocking(state):
        return pinging(log, "a")(state)

    graph = chain(("a", blocking), ("b", visit([], "b")))
    run = debug(graph).start(EMPTY, breakpoints=AT_PING).resume()
    assert (run.next, log) == (["b"], ["ping a"])
    assert run.view().reason.startswith("it ran on past “about to call the tool ping”")


def random_caller(rng, log, name, is_async, depth=0):
    """A node that pings: by itself, in several tasks, or in graphs of such nodes."""

    @tool
    def ping(text: str) -> str:
        """Echo the text."""
        log.append(text)
        return text

    kind = rng.choice(["tasks", "twice", "fan", "chain"] if depth < 2 else ["once", "twice"])
    texts = [f"{name}{n}" for n in range(1 if kind == "once" else 2)]
    if kind in ("fan", "chain"):
        nodes = [(text, random_caller(rng, log, text, is_async, depth + 1)) for text in texts]
        return (fan if kind == "fan" else chain)(*nodes)

    def call(text):
        return ping.invoke({"text": text})

    async def acall(text):
        return await ping.ainvoke({"text": text})

    def node(state):
        if kind == "tasks":
            return {"trail": [each.result() for each in list(map(task(call), texts))]}
        return {"trail": list(map(call, texts))}

    async def anode(state):
        if kind == "tasks":
            return {"trail": await asyncio.gather(*map(task(acall), texts))}
        return {"trail": [await acall(text) for text in texts]}

    return anode if is_async else node


@pytest.mark.parametrize("seed", range(12))
def test_no_call_runs_before_a_pause_has_shown_it(debug, seed):
    log, plain_log, shown, rng = [], [], set(), random.Random(seed)

    def graph(log):
        rng = random.Random(seed)
        return fan(*((name, random_caller(rng, log, name, seed % 2)) for name in "abc"))

    def command(run):
        shown.update(detail.split('"')[3] for detail in held(run))
        rng.choice([run.resume, run.step_over, run.step_out, lambda: run.play(0)])()
        assert set(log) <= shown

    asyncio.run(graph(plain_log).ainvoke(EMPTY))
    run = finish(debug(graph(log)).start(EMPTY, breakpoints=AT_PING), command)
    assert (run.status, sorted(log)) == ("finished", sorted(plain_log))
