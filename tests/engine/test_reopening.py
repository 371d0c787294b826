"""What outlasts a restart, what must not, and what is said about the rest."""

import contextlib
import sqlite3
import subprocess
import sys
import threading
from dataclasses import dataclass
from typing import Annotated, Any

import pytest
from langchain_core.runnables import RunnableConfig
from langgraph.channels import UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore
from pydantic import SecretStr
from typing_extensions import TypedDict

from graphstep import Debugger, NotFoundError, RunStateError, SecretsNeededError, StorageError
from tests.engine.driving import ending, finish, plainly, start
from tests.engine.shapes import SHAPES, State, asking, chain, line, visit
from tests.secrets.stored import in_database
from tests.versions.features import DeltaChannel, TranscriptChannel

EMPTY = {"trail": []}
KILLED = """
import os, sys
from graphstep import Debugger
from tests.engine.driving import start
from tests.versions.features import DeltaChannel, TranscriptChannel
from tests.engine.shapes import SHAPES

def die():
    os.kill(os.getpid(), 9)

class Fatal(list):
    def append(self, effect):
        super().append(effect)
        if len(self) == 2 and name == "run_limit":
            die()

for name in sys.argv[2:]:
    case = SHAPES[name](Fatal())
    run = start(Debugger(case.graph, sys.argv[1]), case).step().step().step()
    print(run.id, *run.next, flush=True)
run.resume()
"""


def test_after_kill_9_each_run_opens_where_it_was_and_ends_as_it_would_have(debug, db):
    names = ["recursion_limit", "remaining_steps", "uneven_join", "nested_subgraphs", "run_limit"]
    done = subprocess.run(
        [sys.executable, "-c", KILLED, db, *names], capture_output=True, text=True
    )
    assert done.returncode != 0
    for name, printed in zip(names, done.stdout.splitlines(), strict=True):
        run_id, *waiting = printed.split()
        case = SHAPES[name]([])
        run = debug(case.graph).open(run_id)
        assert (run.status, run.next) == ("paused", waiting)
        assert ending(finish(run)) == plainly(case)
    assert len(run.values["messages"]) == 8


@pytest.mark.parametrize(
    "name",
    ["send_under_max_concurrency", "functional_catches_an_error", "error_handler", "approval"],
)
def test_a_run_that_is_cut_off_at_any_write_ends_as_it_would_have(debug, db, name):
    case = SHAPES[name]([])
    debugger, expected = debug(case.graph), plainly(case)
    whole = finish(start(debugger, case))
    with contextlib.closing(sqlite3.connect(db, isolation_level=None)) as other:
        (events,) = other.execute("SELECT count(*) FROM graphstep_events").fetchone()
        for last in range(1, events):
            run = start(debugger, case)
            other.execute(
                f"CREATE TRIGGER cut BEFORE INSERT ON graphstep_events WHEN NEW.seq > {last}"
                " BEGIN SELECT RAISE(ABORT, 'cut off'); END"
            )
            with contextlib.suppress(StorageError):
                finish(run)
            other.execute("DROP TRIGGER cut")
            debugger.release(run.id)
            run = finish(debugger.open(run.id), lambda run: run.step(*run.next[-1:]))
            assert (ending(run), sorted(run.path)) == (expected, sorted(whole.path))


def test_a_run_can_be_read_after_its_debugger_has_closed(db):
    with Debugger(line([], "a", "b"), db) as debugger:
        run = debugger.start(EMPTY).step()
    assert (run.next, run.values, run.history()[0].values) == (["b"], {"trail": ["a"]}, EMPTY)
    with pytest.raises(RunStateError, match="closed"):
        run.step()


def test_opening_runs_no_code_and_says_what_will_run_again(debug):
    log = []
    inner = line(log, "x", "y")
    graph = chain(("call", lambda state: (log.append("before"), inner.invoke(state))[1]))
    run = debug(graph).start(EMPTY).step().step()
    run = debug(graph).open(run.id)
    assert (run.next, log) == (["call/y"], ["before", "x"])
    assert "inside `call`, its code runs again" in run.view().notices[0]
    assert (run.step().status, log) == ("finished", ["before", "x", "before", "y"])


def test_tuples_stay_tuples_after_a_restart(debug):
    graph = chain(("a", visit([], "a", count=(1, 2))), ("b", visit([], "b")))
    run = debug(graph).open(debug(graph).start(EMPTY).step().id)
    assert (run.view().notices, run.step().values["count"]) == ((), (1, 2))


def test_a_run_of_another_graph_is_refused(debug):
    run = debug(line([], "a"), name="first").start(EMPTY)
    with pytest.raises(NotFoundError, match="belongs to the graph `first`"):
        debug(line([], "z"), name="second").open(run.id)


@dataclass
class Account:
    user: str
    api_key: str
    signing: SecretStr


def test_secrets_are_not_stored_and_are_asked_for_again(db):
    seen = []

    def use(state, runtime: Runtime[Account], config: RunnableConfig):
        account, given = runtime.context, config["configurable"]
        seen.append((account, given["authToken"], given["db"]["url"], given["max_tokens"]))
        raise PermissionError(f"{account.api_key} was refused")

    graph = chain(("use", use), context_schema=Account)
    account = Account("ada", "hush-one", SecretStr("hush-two"))
    given = {"authToken": "hush-three", "db": {"url": "pg://me:hush-four@host/db"}, "max_tokens": 5}
    with Debugger(graph, db) as debugger:
        run = debugger.start(EMPTY, {"configurable": given}, account).resume()
        assert run.error.message == "<secret> was refused"
        assert b"hush" not in in_database(db)
    with Debugger(graph, db) as debugger:
        run = debugger.open(run.id)
        with pytest.raises(SecretsNeededError, match=r"context\.api_key"):
            run.retry()
        secrets = ["hush-three", "pg://me:hush-four@host/db", "hush-one", "hush-two"]
        run.supply_secrets(dict(zip(run.view().secrets_needed, secrets, strict=True))).retry()
    assert seen[1] == seen[0]
    assert b"hush" not in db.read_bytes()


def test_a_live_context_is_passed_again_when_opening(debug):
    lock = threading.Lock()
    graph = chain(("use", lambda state, runtime: {"trail": [runtime.context["lock"] is lock]}))
    run_id = debug(graph).start(EMPTY, context={"lock": lock}).id
    with pytest.raises(SecretsNeededError, match=r"context\.lock"):
        debug(graph).open(run_id).step()
    assert debug(graph).open(run_id, context={"lock": lock}).step().values == {"trail": [True]}


class Holding(State):
    connection: Any
    handle: Annotated[Any, UntrackedValue]
    session_token: Annotated[str, UntrackedValue]


def test_state_that_cannot_be_stored_runs_on_and_a_restart_names_its_key(debug):
    connection = sqlite3.connect(":memory:")
    nodes = [("open", lambda state: {"connection": connection}), ("ask", asking([], "ask"))]
    graph = chain(*nodes, ("b", visit([], "b")), schema=Holding)
    run = finish(debug(graph).start(EMPTY))
    assert run.values["connection"] is connection
    assert "`connection` holds a Connection that cannot be copied" in run.view().notices[0]
    reopened = debug(graph).open(debug(graph).start(EMPTY).step().id)
    with pytest.raises(RunStateError, match="`connection` held a Connection"):
        reopened.step()
    assert (reopened.status, reopened.next) == ("paused", ["ask"])


def test_live_and_secret_untracked_values_are_not_stored_and_their_loss_is_told(debug, db):
    opened = {"handle": threading.Lock(), "session_token": "hush-hush"}
    graph = chain(
        ("open", lambda state: opened), ("b", lambda s: {"trail": sorted(s)}), schema=Holding
    )
    run = debug(graph).open(debug(graph).start(EMPTY).step().id).step()
    assert run.values["trail"] == ["trail"]
    assert [notice.split()[0] for notice in run.view().notices] == ["`handle`", "`session_token`"]
    assert b"hush" not in in_database(db)


def test_a_transcript_channel_runs_and_reopens(debug):
    class Chat(TypedDict):
        messages: Annotated[list, TranscriptChannel(list)]

    say = lambda state: {"messages": [("ai", "hi")]}  # noqa: E731
    graph = chain(("a", say), ("b", say), schema=Chat)
    run = debug(graph).open(debug(graph).start({"messages": ["yo"]}).step().id).step()
    assert [message.content for message in run.values["messages"]] == ["yo", "hi", "hi"]


def test_the_store_persists_and_the_graphs_own_is_read_but_never_written(debug):
    own, saver = InMemoryStore(), InMemorySaver()
    own.put(("notes",), "seed", {"n": 0})
    own.put(("notes",), "gone", {"n": 0})

    def remember(state, runtime):
        store = runtime.store
        store.put(("notes",), "seed", {"n": store.get(("notes",), "seed").value["n"] + 1})
        store.delete(("notes",), "gone")
        return {"trail": [(item.key, item.value["n"]) for item in store.search(("notes",))]}

    graph = chain(("remember", remember), store=own, checkpointer=saver)
    trails = [debug(graph).start(EMPTY).resume().values["trail"] for _ in range(2)]
    assert trails == [[("seed", 1)], [("seed", 2)]]
    assert ([item.value for item in own.search(("notes",))], list(saver.list(None))) == (
        [{"n": 0}] * 2,
        [],
    )


def test_a_secret_is_not_stored_in_part_where_a_long_error_is_cut(db):
    def use(state, config: RunnableConfig):
        raise PermissionError(config["configurable"]["api_key"] * 4000)

    with Debugger(chain(("use", use)), db) as debugger:
        run = debugger.start(EMPTY, {"configurable": {"api_key": "hush-" + "z" * 40}}).resume()
        assert run.error.message.startswith("<secret>")
    assert b"hush" not in db.read_bytes()


def test_a_reducer_that_no_longer_takes_the_stored_writes_is_named_as_the_cause(db):
    def graph(reducer):
        class Log(TypedDict):
            trail: Annotated[list, DeltaChannel(reducer)]

        return line([], "a", "b", schema=Log)

    with Debugger(graph(lambda old, writes: [*old, *writes]), db) as debugger:
        run_id = debugger.start(EMPTY).step().id
    with Debugger(graph(lambda old, writes: old + writes[0]["items"]), db) as debugger:
        snapshot = debugger.open(run_id).history()[-1]
        with pytest.raises(RunStateError, match=r"TypeError.*Has a reducer changed"):
            _ = snapshot.values
