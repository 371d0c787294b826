"""LangGraph's own saver opens a run's latest state, and all of a run that was saved for it."""

import pandas as pd
import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from graphstep import Debugger
from graphstep.engine.values.plain import essence
from tests.cli.support import document
from tests.engine.driving import finish, start
from tests.engine.shapes import SHAPES, line
from tests.storage.samples import Price, Sealed, sequence


def on(run):
    return {"configurable": {"thread_id": run.id}}


@pytest.mark.parametrize("name", ["uneven_join", "delta_channel", "parallel_subgraphs", "approval"])
def test_a_run_that_has_ended_opens_at_once(tmp_path, name):
    case, db = SHAPES[name]([]), tmp_path / "runs.sqlite"
    with Debugger(case.graph, db) as debugger, SqliteSaver.from_conn_string(str(db)) as saver:
        run = finish(start(debugger, case))
        state = case.graph.copy({"checkpointer": saver}).get_state(on(run))
        assert (essence(state.values), state.next) == (essence(run.values), ())


def test_a_question_can_be_answered_there_and_a_closed_run_goes_on(tmp_path):
    case, db = SHAPES["approval"]([]), tmp_path / "runs.sqlite"
    with Debugger(case.graph, db) as debugger, SqliteSaver.from_conn_string(str(db)) as saver:
        run = start(debugger, case).resume()
        graph = case.graph.copy({"checkpointer": saver})
        assert list(graph.get_state(on(run)).interrupts) == run.interrupts
        answered = graph.invoke(Command(resume={"decisions": [{"type": "approve"}]}), on(run))
        assert len(answered["messages"]) > len(run.values["messages"])
    with Debugger(line([], "a", "b"), db) as debugger:
        run = debugger.start({"trail": []}).step()
    with SqliteSaver.from_conn_string(str(db)) as saver:
        assert line([], "a", "b", checkpointer=saver).invoke(None, on(run)) == {"trail": ["a", "b"]}


def test_what_langgraph_cannot_store_is_plain_data_there(tmp_path):
    value = {"table": pd.DataFrame({"a": [1]}), "big": 2**80, "set": {1}, "own": Sealed((1,))}
    with Debugger(sequence(lambda _: {"v": value}), tmp_path / "runs.sqlite") as debugger:
        run = debugger.start({"w": Price(cents=0)}).resume()
    with SqliteSaver.from_conn_string(str(tmp_path / "runs.sqlite")) as saver:
        values = saver.get(on(run))["channel_values"]
    table = {"columns": ["a"], "index": [0], "data": [[1]]}
    assert values["v"] == {"table": table, "big": hex(2**80), "set": {1}, "own": Sealed([1])}
    assert values["w"] == Price(cents=0)


def test_the_command_saves_a_forks_whole_past_and_a_run_file_that_loads(tmp_path):
    db, file = tmp_path / "runs.sqlite", tmp_path / "saved"
    with Debugger(line([], "a", "b", "c"), db) as debugger:
        run = debugger.start({"trail": []}).resume()
        fork = run.fork(run.history()[1].id, set={"trail": ["edited"]}).resume()
    assert document("save", fork.id[:8], file, "--stock", "--db", db)["checkpoints"] == 5
    with SqliteSaver.from_conn_string(str(file)) as saver:
        past = line([], "a", "b", "c", checkpointer=saver).get_state_history(on(fork))
        trails = [each.values["trail"] for each in past]
    assert trails == [["edited", "b", "c"], ["edited", "b"], ["edited"], [], []]
    assert document("save", fork.id, file, "--db", db)["inexact"] == []
    loaded = document("load", file)
    assert (loaded["status"], loaded["can_go_on"]) == ("finished", False)
    assert "no run 'zz'" in document("save", "zz", file, "--db", db, status=2)["error"]


def test_a_projects_run_is_loaded_where_it_can_go_on(tmp_path):
    (tmp_path / "flow.py").write_text(
        "from langgraph.graph import START, StateGraph\n"
        "from collections import UserDict\n"
        "steps = [('a', lambda s: {'v': UserDict(n=1)}), ('b', lambda s: s)]\n"
        "graph = StateGraph(dict).add_sequence(steps).add_edge(START, 'a').compile()\n"
    )
    run = document("run", tmp_path / "flow.py:graph", "--max-nodes", 1)["run"]
    inexact = document("save", run, tmp_path / "a.graphstep")["inexact"]
    loaded = document("load", tmp_path / "a.graphstep")
    assert inexact == loaded["inexact"] == [{"key": "state", "class": "UserDict"}]
    assert (loaded["status"], loaded["can_go_on"]) == ("paused", True)
