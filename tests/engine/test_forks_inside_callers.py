"""A fork inside a node's subgraph, or between its tasks, ends as its source did."""

from dataclasses import dataclass, field

import pytest
from langchain_core.callbacks import get_usage_metadata_callback
from langchain_core.language_models import GenericFakeChatModel
from langgraph.config import get_stream_writer
from langgraph.func import entrypoint, task
from langgraph.types import interrupt

from graphstep.engine.values.plain import essence, to_json
from graphstep.project.run_files.exporting import export_run
from graphstep.project.run_files.importing import import_run
from tests.engine.driving import finish
from tests.engine.shapes import chain, fan, line, visit

EMPTY = {"trail": []}


def talking(log, name):
    def node(state):
        log.append(name)
        get_stream_writer()(f"{name} speaks")
        GenericFakeChatModel(messages=iter([f"from {name}"])).invoke(name)
        return {"trail": [name]}

    return node


def inner_graph(log):
    both = fan(("b", talking(log, "b")), ("c", talking(log, "c")))
    return chain(("a", talking(log, "a")), ("both", both), ("d", talking(log, "d")))


def told(chunk):
    """What a chunk says, without its ids and metadata."""
    *namespace, mode, data = chunk
    depth = len(namespace[0]) if namespace else 0
    return to_json([depth, mode, data[0].content if mode == "messages" else essence(data)])


def collecting(inner, how, **options):
    def collect(state):
        read = inner.stream if how == "stream" else inner.invoke
        return {"trail": sorted(map(told, read(EMPTY, **options)))}

    async def acollect(state):
        return {"trail": sorted([told(chunk) async for chunk in inner.astream(EMPTY, **options)])}

    return chain(("collect", acollect if how == "astream" else collect))


@pytest.mark.parametrize(
    ("how", "modes", "subgraphs"),
    [
        ("stream", ["updates", "values"], False),
        ("stream", ["updates", "values", "custom", "messages"], True),
        ("astream", ["updates", "values", "custom", "messages"], True),
        ("invoke", ["updates"], False),
    ],
)
def test_a_collected_stream_is_given_again_and_no_step_runs_twice(debug, how, modes, subgraphs):
    log = []
    graph = collecting(inner_graph(log), how, stream_mode=modes, subgraphs=subgraphs)
    run = finish(debug(graph).start(EMPTY), lambda run: run.step())
    assert len(run.values["trail"]) >= 3
    for snapshot in run.history():
        fork = run.fork(snapshot.id)
        assert fork.history()[-1].id == snapshot.id
        log[:] = [name[-1] for name in fork.path if name[-2:] in ("/a", "/b", "/c", "/d")]
        if fork.status == "paused":
            again = fork.step().fork()
            assert again.history()[-1].id == fork.history()[-1].id
            fork = again
        assert (fork.resume().values, sorted(log)) == (run.values, [*"abcd"])


def names_in(*streams):
    def collect(state):
        chunks = (chunk for each in streams for chunk in each.stream(EMPTY, stream_mode="updates"))
        return {"trail": [name for chunk in chunks for name in chunk]}

    return chain(("collect", collect))


def test_two_streams_keep_their_order_after_a_restart_an_edit_and_a_run_file(debug):
    graph = names_in(line([], "a", "b"), line([], "c", "d"))
    debugger = debug(graph)
    run = debugger.start(EMPTY).run_to("collect/d")
    content = export_run(debugger.resources, run.id)
    card = import_run(debugger.resources.database, "python", content, lambda _: graph)
    edited = run.fork(set={"count": 1})
    debugger.release(run.id)
    for each in (debugger.open(run.id), debugger.open(card.id), edited):
        assert (each.next, each.resume().values["trail"]) == (["collect/d"], [*"abcd"])


def test_after_an_answer_a_caller_gets_only_the_new_chunks_as_in_a_plain_run(debug):
    ask = ("ask", lambda state: {"trail": [interrupt("?")]})
    graph = names_in(chain(("a", visit([], "a")), ask, ("b", visit([], "b"))))
    run = finish(debug(graph).start(EMPTY))
    assert run.values == {"trail": ["ask", "b"]}
    assert all(finish(run.fork(each.id)).values == run.values for each in run.history())


def test_a_stream_of_tasks_is_given_again(debug):
    double = task(name="double")(lambda n: n * 2)
    inner = entrypoint()(lambda _: [double(n).result() for n in (1, 2, 3)])
    graph = chain(("collect", lambda state: {"trail": [to_json(list(inner.stream(0)))]}))
    run = finish(debug(graph).start(EMPTY), lambda run: run.step())
    assert all(run.fork(each.id).resume().values == run.values for each in run.history())


@dataclass
class Cart:
    items: dict = field(default_factory=lambda: {"all": []})


@task
def add(cart, item):
    cart.items["all"].append(item)


@entrypoint()
def changing_arguments(_):
    cart = Cart()
    add(cart, 1).result()
    add(cart, 2).result()
    return cart.items


@entrypoint()
def changing_variables(_):
    total = 0

    @task
    def count():
        nonlocal total
        total += 1

    count().result()
    count().result()
    return total


def changing_input():
    push = lambda state: state["count"].append(1)  # noqa: E731
    inner = chain(("a", push), ("b", push))

    def call(state):
        inner.invoke({"count": (items := [])})
        return {"count": items}

    return chain(("call", call))


def collecting_events():
    inner = line([], "a", "b")

    async def call(state):
        events = inner.astream_events(EMPTY, version="v2")
        return {"trail": [each["name"] async for each in events if each["name"] in ("a", "b")]}

    return chain(("call", call))


def collecting_usage():
    inner = line([], "a", "b")

    def call(state):
        with get_usage_metadata_callback():
            return inner.invoke(EMPTY)

    return chain(("call", call))


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: changing_arguments, "gave `add` a value that it changed in place"),
        (lambda: changing_variables, "gave `count` a value that it changed in place"),
        (changing_input, "gave a subgraph a value that was changed in place"),
        (collecting_events, "collects the events"),
        (collecting_usage, "or the usage"),
        (lambda: collecting(line([], "a", "b"), "stream", stream_mode=["tasks"]), "a stream"),
    ],
)
def test_a_task_that_cannot_be_resumed_is_forked_from_its_start_and_says_so(debug, make, why):
    run = finish(debug(make()).start(EMPTY), lambda run: run.step())
    first, _, inside, *_ = run.history()
    fork = run.fork(inside.id)
    (notice,) = fork.view().notices
    assert (fork.history()[-1].id, "begins at the start" in notice) == (first.id, True)
    assert why in notice
    if "stream" not in why:  # Its chunks hold the ids of tasks.
        assert all(run.fork(each.id).resume().values == run.values for each in run.history())
    stayed = run.fork(inside.id, stay=True)
    assert stayed.history()[-1].id == inside.id
    assert "may give another result" in stayed.view().notices[-1]


def test_an_edit_outside_the_task_goes_back_with_the_fork_and_one_inside_stays(debug):
    run = debug(changing_input()).start(EMPTY).run_to("call/b")
    outside = run.fork(set={"trail": ["x"]}, level=0)
    assert (outside.next, outside.resume().values) == (["call"], {"trail": ["x"], "count": [1, 1]})
    inside = run.fork(set={"trail": ["x"]})
    assert (inside.next, "another result" in inside.view().notices[-1]) == (["call/b"], True)


def test_a_fork_that_turns_out_to_miss_a_change_in_place_says_so(debug):
    fork = debug(changing_input()).start(EMPTY).run_to("call/a").fork().resume()
    assert "`call` misses that change" in fork.view().notices[-1]


def test_tasks_that_only_log_outside_their_caller_are_not_run_again(debug):
    log = []

    @entrypoint()
    def flow(_):
        seen = []

        @task
        def work(items):
            log.append(len(items))

        for _ in range(3):
            seen.append(work(seen).result())

    run = finish(debug(flow).start(0), lambda run: run.step())
    run.fork(run.history()[-2].id).resume()
    assert log == [0, 1, 2, 2]


def test_a_secret_in_a_stream_is_not_stored(debug, db):
    def leak(state, config):
        get_stream_writer()(config["configurable"]["api_key"])

    graph = chain(("collect", lambda state: {"count": len(list(inner.stream(EMPTY, **custom)))}))
    inner, custom = chain(("a", leak), ("b", leak)), {"stream_mode": "custom"}
    debugger = debug(graph)
    run = debugger.start(EMPTY, {"configurable": {"api_key": "hush-" + "z" * 30}}).resume()
    assert run.fork(run.history()[2].id).resume().values == run.values == {**EMPTY, "count": 2}
    debugger.resources.database.shrink()
    assert b"hush" not in db.read_bytes()
