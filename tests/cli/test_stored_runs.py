"""Debugging stored runs in the terminal alone, and the same from Python."""

import json
import os
import sys

import graphstep as api
from tests.cli.support import document, graphstep
from tests.engine.shapes import line
from tests.projects.support import one_file_project

SHOP = """
def price(state):
    return {"seen": ["price"], "value": state["value"] * 2}
def check(state):
    return {"seen": [interrupt("Pay?")]}
def pay(state):
    return {"seen": ["pay"], "value": 100 // state["value"]}
graph = chain(price, check, pay)
"""
WITHOUT_LANGGRAPH = [
    sys.executable,
    "-c",
    "import sys; sys.modules.update(langgraph=None, langchain_core=None, pydantic=None)\n"
    "from graphstep.cli import main; main()",
]


def test_from_a_failure_to_its_fix(tmp_path):
    root = one_file_project(tmp_path, SHOP, "graph")
    run = document("run", root, "--input", '{"value": 0}', "--max-nodes", 1)["run"][:8]
    assert document("step", run)["interrupts"][0]["value"] == "Pay?"
    assert (
        f"graphstep answer {run} JSON" in graphstep("show", run, command=WITHOUT_LANGGRAPH).stdout
    )
    failed = document("answer", run, '"yes"', status=1)
    line_of_pay = (root / "agent.py").read_text().splitlines()[failed["error"]["line"] - 1]
    assert (failed["error"]["file"].endswith("agent.py"), "100 //" in line_of_pay) == (True, True)

    fork = document("fork", run, "--at", 0, "--set", '{"value": 5}')
    assert (fork["status"], fork["path"], fork["values"]["value"]) == ("paused", [], 5)
    assert document("continue", fork["run"], "--break", "check")["path"] == ["price"]
    assert document("compare", run, fork["run"]) == {
        "same": False,
        "difference": {"step": 1, "node": "price", "kind": "output", "diff": "value:\n- 0\n+ 10"},
    }

    one_file_project(root, SHOP.replace('// state["value"]', "// 4"), "graph")
    assert document("continue", run)["values"] == {"seen": ["price", "yes", "pay"], "value": 25}
    listed = document("runs", command=WITHOUT_LANGGRAPH)
    assert [(each["status"], each["parent"]) for each in listed] == [
        ("paused", failed["run"]),
        ("finished", None),
    ]
    earlier = document("show", run, "--at", 1, command=WITHOUT_LANGGRAPH)
    assert (earlier["status"], earlier["values"]) == ("paused", {"seen": ["price"], "value": 0})
    assert "It goes from 0 to" in document("show", run, "--at", 9, status=2)["error"]


def test_show_gives_an_agents_calls_in_full_without_langgraph():
    ran = document("run", "weather_agent")
    shown = document("show", ran["run"], command=WITHOUT_LANGGRAPH)
    [turn] = shown.pop("trace")
    assert shown == ran
    assert [[call["kind"] for call in task["children"]] for task in turn["children"]] == [
        ["model"],
        ["tool"],
        ["model"],
    ]

    def show(*words):
        return document("show", ran["run"], *words, command=WITHOUT_LANGGRAPH)

    messages = ran["values"]["messages"]
    assert [next(iter(call.items())) for call in show("--calls")] == [
        ("call", 1),
        ("tool", 1),
        ("call", 2),
    ]
    assert show("--call", 2)["reply"]["content"] == messages[-1]["content"]
    assert show("--tool", 1)["result"]["content"] == messages[2]["content"]
    assert show("--key", "messages") == messages


def test_a_long_value_is_cut_with_a_mark_and_a_rich_one_is_read_with_its_graph(tmp_path):
    source = (
        "import datetime\ngraph = giving({'text': 'x' * 5000, 'days': {datetime.date(2027, 1, 2)}})"
    )
    ran = document("run", one_file_project(tmp_path, source, "graph"))
    assert "more characters in --json, or in show --key" in graphstep("show", ran["run"]).stdout
    whole = json.loads(graphstep("show", ran["run"], "--key", "value").stdout)
    assert whole == {"text": "x" * 5000, "days": ["2027-01-02"]}


def test_a_run_of_the_python_api_shows_and_says_why_it_cannot_go_on(tmp_path):
    with api.Debugger(line([], "a", "b"), os.environ["GRAPHSTEP_DB"]) as debugger:
        run = debugger.start({"trail": []}).step()
        twin = run.fork()
    assert document("show", run.id)["values"] == {"trail": ["a"]}
    assert document("compare", run.id, twin.id) == {"same": True, "difference": None}
    assert "cannot be loaded by name" in document("step", run.id, status=2)["error"]


def test_python_has_the_same(tmp_path):
    with api.Debugger(line([], "a", "b"), tmp_path / "runs.sqlite") as debugger:
        run = debugger.start({"trail": []}).step()
        api.save(run, tmp_path / "case.graphstep")
        copy = api.load(debugger, tmp_path / "case.graphstep")
        assert api.compare(run, copy) is None
        assert api.compare(run, copy.step())["diff"] == "- (no further step)\n+ b"
        assert [task["name"] for task in api.trace(copy)[0]["children"]] == ["a", "b"]
