"""The inspector's tabs on a real worker, worked by their events."""

import re
from contextlib import closing
from pathlib import Path

import pytest

from components.workbench import actions, inspector  # noqa: F401 (for its handlers)
from components.workbench.events import Event, perform
from components.workbench.session import Session
from components.workbench.status import allowed
from graphstep.project.project import open_project
from graphstep.worker.client import connect
from tests.projects.support import write

OWN_AGENT = Path(__file__).parents[1] / "browser" / "project" / "own_agent.py"
GRAPHS = '{"graphs": {"gated": "./gated.py:graph", "agent": "./agent.py:graph"}}'
GATED = """
import os, time
from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    n: int

def wait(state):
    while not os.path.exists("open"):
        time.sleep(0.01)
    return {"n": state["n"] + 1}

steps = [("first", lambda state: {"n": 1}), ("wait", wait)]
graph = StateGraph(State).add_sequence(steps).add_edge(START, "first").compile()
"""
LESSON = """
[[lesson]]
graph = "gated"

[[lesson.stop]]
first = [{ input = { n = 0 } }]
ask = "What is `n` at the end?"
choices = [1, 2]
then = ["continue"]
watch = "n"
expect = 2
why = "The last node adds one."
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    files = {"langgraph.json": GRAPHS, "gated.py": GATED, "lessons/one.toml": LESSON}
    write(root := tmp_path_factory.mktemp("tabs"), files | {"agent.py": OWN_AGENT.read_text()})
    return root


@pytest.fixture(scope="module")
def workspace(root):
    with closing(connect(open_project(root), root / "runs.sqlite")) as workspace:
        yield workspace


class Bench:
    def __init__(self, workspace, graph):
        self.session = Session(workspace, workspace.graph(graph))
        self.tabs = {tab.name: tab for tab in inspector.all_tabs()}

    def do(self, action, value=None, **typed):
        perform(self.session, Event(action, value, typed))

    def settle(self):
        while self.session.busy:
            self.do("refresh")

    def html(self, tab):
        return self.tabs[tab].render(self.session)

    def find(self, pattern):
        return re.search(pattern, self.html("edit"))[1]


def test_an_edit_is_kept_while_others_are_begun(workspace):
    bench = Bench(workspace, "gated")
    bench.do("start", **{"input.n": "0"})
    bench.do("step")
    bench.settle()
    bench.do("edit", "n")
    edit, box = bench.find(r'name="edit" value="(\d+)"'), bench.find(r'name="(key\d+)"')
    bench.do("edit_typed", edit=edit, **{box: "forty"})
    bench.do("write_as")
    bench.do("back")
    bench.do("edit", "n")
    assert bench.html("edit").count("is kept") == 1  # nothing was typed to write as a node

    bench.do("edit_resume", edit, edit=bench.find(r'name="edit" value="(\d+)"'))
    assert bench.session.at is None
    assert 'value="forty"' in bench.html("edit")
    assert "is kept" not in bench.html("edit")
    for _ in range(2):  # a double click
        bench.do("edit_cancel", edit=edit)
    assert bench.html("edit") == ""


def test_a_lesson_waits_for_a_slow_node_without_holding_the_page(workspace, root):
    bench = Bench(workspace, "gated")
    bench.do("lesson_begin", "0")
    bench.settle()
    bench.do("lesson_guess", "1", stop="0")
    assert "under way" in bench.html("lesson")
    assert allowed(bench.session) == {"stop"}
    bench.do("lesson_guess", "0", stop="0")  # a second click
    (root / "open").touch()
    bench.settle()
    assert "Right." in bench.html("lesson")
    assert bench.session.run.card.status == "finished"


def test_checks_tell_of_a_retry_that_never_fires_until_the_file_is_mended(workspace, root):
    bench = Bench(workspace, "agent")
    bench.do("tab", "checks")
    assert 'data-check="retry-shadowed"' in bench.html("checks")
    assert bench.tabs["checks"].count(bench.session) == 1

    retry = "ToolRetryMiddleware(initial_delay=0),"
    mended = OWN_AGENT.read_text().replace(retry, "").replace("    ],", f"{retry}],")
    write(root, {"agent.py": mended})
    bench.session.note_revision(workspace.reload(force=True).revision)
    assert 'data-check="retry-shadowed"' not in bench.html("checks")


def test_an_input_too_long_for_a_box_is_kept_off_the_page(workspace):
    bench, long = Bench(workspace, "agent"), {"messages": "word " * 120_000}
    bench.session.input.fill(long)
    assert len(bench.html("input")) < 10_000
    bench.do("start")
    assert "word " * 120_000 in str(bench.session.travel.input_of(bench.session.run_id).input)
    bench.do("clear_box", "input.messages")
    assert 'name="input.messages"' in bench.html("input")


def test_a_long_item_of_the_store_can_be_read_to_its_end(workspace):
    bench = Bench(workspace, "gated")
    bench.session.travel.remember(None, ("notes",), "long", {"text": "x" * 150_000 + "the end"})
    assert "the end" not in bench.html("store")
    bench.do("store_read", '[["notes"], "long"]')
    pages = int(re.search(r"page 1 of (\d+)", bench.html("store"))[1])
    bench.do("store_page", str(pages - 1))
    assert "the end" in bench.html("store")
