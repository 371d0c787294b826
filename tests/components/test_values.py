"""Values that are not JSON, in the inspector's tabs and at the command line."""

import re
from contextlib import closing

import pytest

from graphstep.project.project import open_project
from graphstep.worker.client import connect
from tests.cli.support import graphstep
from tests.components.test_tabs import Bench
from tests.projects.support import write

GRAPH = """
from collections import deque
from typing import Any, TypedDict
import pandas
from langgraph.graph import START, StateGraph

class State(TypedDict):
    table: Any
    recent: Any

def plan(state):
    return {"table": pandas.DataFrame({"<i>": ["<b>"] * 60}), "recent": deque([1], maxlen=2)}

graph = StateGraph(State).add_node(plan).add_edge(START, "plan").compile()
"""


@pytest.fixture
def root(tmp_path):
    write(tmp_path, {"langgraph.json": '{"graphs": {"g": "./g.py:graph"}}', "g.py": GRAPH})
    return tmp_path


def test_the_tabs_show_a_table_as_text_and_a_loss_with_before_and_after(root):
    with closing(connect(open_project(root), root / "runs.sqlite")) as workspace:
        bench = Bench(workspace, "g")
        for action in ("start", "continue"):
            bench.do(action)
            bench.settle()
        for tab, tables in (("state", 1), ("changes", 2)):
            html = bench.html(tab)
            assert (html.count("<td>&lt;b&gt;</td>"), "<i>" in html) == (5 * tables, False)
        bench.do("key", "table")
        assert bench.html("state").count("<td>&lt;b&gt;</td>") == 50
        shown = re.findall(r"<small>(.*?)</small><pre>(deque.*?)</pre>", bench.html("checks"))
        assert shown == [("Written", "deque (maxlen 2) [1]"), ("Read back", "deque [1]")]


def test_the_command_prints_what_the_checkpointer_would_lose(root):
    result = graphstep("run", f"{root}:g", "--input", "{}")
    assert result.returncode == 0
    assert "lost-in-checkpoint: `recent` loses its `maxlen` after any interrupt" in result.stdout
    assert "written:   deque (maxlen 2) [1]\n    read back: deque [1]" in result.stdout
