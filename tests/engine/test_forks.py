"""A fork with no edit ends as its source did, and leaves the source as it was."""

import random
import sqlite3

import pytest
from langchain.agents import create_agent
from langchain_core.caches import InMemoryCache
from langchain_core.language_models import GenericFakeChatModel
from langgraph.func import entrypoint, task

from graphstep import InputError, NotFoundError, RunStateError
from graphstep.analysis.inspector import Inspector
from tests.engine.driving import ending, finish, move, start
from tests.engine.shapes import SHAPES, Model, asking, chain, chat, fan, line, ping_tool, visit
from tests.engine.test_law_on_random_graphs import random_case, random_command

EMPTY = {"trail": []}


def assert_forks_end_alike(run):
    history = [snapshot.id for snapshot in run.history()]
    for snapshot in run.history():
        fork = run.fork(snapshot.id)
        assert fork.history()[-1].values == snapshot.values
        assert (ending(finish(fork)), sorted(fork.path)) == (ending(run), sorted(run.path))
    assert [snapshot.id for snapshot in run.history()] == history


@pytest.mark.parametrize("name", [name for name in SHAPES if not SHAPES[name]([]).keeps_state])
def test_a_fork_from_each_snapshot_of_each_shape(debug, name):
    case = SHAPES[name]([])
    assert_forks_end_alike(finish(start(debug(case.graph), case), lambda run: run.step()))


@pytest.mark.parametrize("seed", range(100, 115))
def test_forks_of_forks_of_random_graphs(debug, seed):
    rng, case = random.Random(seed), random_case(seed, [])
    run = source = start(debug(case.graph), case)
    for _ in range(4):
        while run.status in ("paused", "interrupted"):
            move(run, random_command(rng))
        assert (ending(run), sorted(run.path)) == (ending(source), sorted(source.path))
        fork_id = run.fork(rng.choice(run.history()).id).id
        run = debug(case.graph).open(fork_id)


def test_a_fork_between_parallel_tasks_runs_only_the_rest(debug):
    log = []
    run = debug(fan(*((name, visit(log, name)) for name in "abc"))).start(EMPTY).step("b")
    fork = run.fork()
    assert (fork.next, fork.values, fork.path) == (["a", "c"], {"trail": ["b"]}, ["b"])
    assert (fork.resume().values["trail"], sorted(log)) == ([*"abc", "merge"], [*"abc"])
    assert (run.status, run.next) == ("paused", ["a", "c"])


def test_a_fork_before_an_interrupt_asks_again_and_takes_the_new_answer(debug):
    run = finish(debug(chain(("sub", chain(("ask", asking([], "ask")))))).start(EMPTY))
    fork = run.fork(run.history()[1].id).resume()
    fork.answer({fork.interrupts[0].id: "no"})
    assert (run.values, fork.values) == ({"trail": ["yes to ask 0"]}, {"trail": ["no"]})


def test_a_fork_inside_a_subgraph_that_an_answer_makes_older_langgraph_run_again(debug):
    sub = fan(("inner", line([], "a", "b", checkpointer=False)), ("ask", asking([], "ask")))
    run = debug(chain(("sub", sub))).start(EMPTY).step_into()
    # `inner` has ended before the question, which LangGraph 1.0 and 1.1 forget on the answer.
    run.step("sub/inner").resume()
    assert (run.status, "sub/inner" in run.path) == ("interrupted", True)
    assert_forks_end_alike(finish(run, lambda run: run.step_into()))


def test_a_fork_sees_the_store_of_its_snapshot_and_keeps_its_writes_to_itself(debug):
    def count(state, runtime):
        item = runtime.store.get(("tally",), "n")
        runtime.store.put(("tally",), "n", {"n": (n := item.value["n"] + 1 if item else 1)})
        return {"trail": [n]}

    debugger = debug(chain(("a", count), ("b", count), ("c", count)))
    run = debugger.start(EMPTY).resume()
    fork = run.fork(run.history()[1].id).resume()
    again = debug(debugger.resources.graph).open(fork.fork(fork.history()[2].id).id).resume()
    assert run.values == fork.values == again.values == {"trail": [1, 2, 3]}
    assert debugger.start(EMPTY).resume().values == {"trail": [4, 5, 6]}


def origins(run):
    inspector = Inspector(run)
    return [inspector.model_call(number=n + 1).origin for n in range(run.view().model_calls)]


def test_a_fork_replays_replies_to_the_same_request_and_warns_of_tools(debug):
    calls, log = [], []
    run = debug(create_agent(Model(calls=calls), [ping_tool(log)])).start(chat()).resume()
    first = run.history()[0].id
    fork = run.fork(first)
    assert ("`ping`" in fork.view().notices[0], log) == (True, ["ping hi"])
    assert (origins(fork.resume()), len(calls)) == (["replayed"] * 2, 2)
    assert origins(run.fork(first, replay=False).resume()) == ["model"] * 2
    assert origins(run.fork(first, {"messages": ["other"]}).resume()) == ["model"] * 2


@pytest.mark.parametrize("call", ["invoke", "stream"])
def test_equal_requests_keep_their_own_replies(debug, call):
    model = GenericFakeChatModel(messages=iter(["one", "two", "three", "never"]))

    @task
    def ask():
        if call == "stream":
            return "".join(chunk.content for chunk in model.stream("again"))
        return model.invoke("again").content

    run = debug(entrypoint()(lambda _: [ask().result() for _ in range(3)])).start(0).resume()
    assert run.values == ["one", "two", "three"]
    assert_forks_end_alike(run)


def test_a_users_own_model_cache_still_applies(debug):
    calls = []
    agent = create_agent(Model(rounds=0, calls=calls, cache=InMemoryCache()), [])
    run = debug(agent).start(chat()).resume()
    run.fork(run.history()[0].id, replay=False).resume()
    assert calls == ["model"]


@pytest.mark.parametrize("name", ["run_limit", "async_only_tool"])
def test_the_user_can_play_the_model(debug, name):
    log = []
    case = SHAPES[name](log)
    run = start(debug(case.graph), case)
    with pytest.raises(RunStateError, match="not paused at a model call"):
        run.reply("too soon")
    request = Inspector(run.run_to_model()).held_model_call()
    assert (run.view().at_model, request.request[0].text, request.tools) == (
        True,
        "hello",
        ({"name": "ping"},),
    )
    with pytest.raises(InputError, match="must be an object"):
        run.reply(tool_calls=[{"name": "ping", "args": "mine"}])
    run.reply(tool_calls=[{"name": "ping", "args": {"text": "mine"}}]).run_to_model().reply("Done.")
    assert (run.resume().values["messages"][-1].content, log[0][-4:]) == ("Done.", "mine")
    assert origins(run) == ["typed", "typed"]
    assert_forks_end_alike(run)


def test_a_fork_adds_about_one_state_and_outlives_its_source(debug, db):
    debugger = debug(line([], *"abcdefgh"))
    run = debugger.start({"trail": ["x" * 100_000]}).resume()
    fork = run.fork(run.history()[6].id, {"count": 1})
    assert debugger.runs()[0].size < 110_000
    debugger.delete(run.id)
    fork = debug(debugger.resources.graph).open(fork.id).resume()
    assert (fork.path, fork.history()[1].values["trail"][1:]) == ([*"abcdefgh"], ["a"])
    debugger.delete(fork.id)
    assert sqlite3.connect(db).execute("SELECT count(*) FROM checkpoints").fetchone() == (0,)


def test_an_unknown_snapshot_is_refused(debug):
    with pytest.raises(NotFoundError, match="no snapshot"):
        debug(line([], "a")).start(EMPTY).fork("nothing")
