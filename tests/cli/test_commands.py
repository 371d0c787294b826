import json
import os
import signal
import subprocess
import sys

import pytest

from graphstep.project.project import gallery, open_project
from graphstep.worker.client import connect
from tests.cli.support import CHECKOUT, GRAPHSTEP, document, graphstep
from tests.projects.support import code, one_file_project, until, write

APPROVE = json.dumps({"decisions": [{"type": "approve"}]})
GRAPHS = """
    import atexit, subprocess, sys
    from langchain_core.runnables import RunnableConfig

    print("at import")
    atexit.register(print, "at exit")

    def noisy(state, config: RunnableConfig):
        print("in a node")
        os.write(1, b"by descriptor")
        subprocess.run([sys.executable, "-c", "print('from a child')"])
        return {"seen": [config["configurable"].get("name"), config["recursion_limit"]]}

    def ask(state):
        return {"seen": [interrupt("one?"), interrupt("two?")]}

    def tick(state):
        return {"seen": [1]}

    def crash(state):
        return {"value": 1 / 0}

    loud, asker, failing = chain(noisy), chain(ask), chain(tick, crash)
    endless = chain(tick, ask).add_edge("ask", "tick")
    nested = StateGraph(State).add_node("outer", chain(tick).compile()).add_edge(START, "outer")
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return one_file_project(
        tmp_path / "shop", GRAPHS, "loud", "asker", "failing", "endless", "nested"
    )


def test_help_and_version():
    assert "graphstep [PROJECT] [--port N]" in graphstep("--help").stdout
    assert graphstep("--version", command=[sys.executable, "-m", "graphstep"]).stdout.startswith(
        "graphstep 0."
    )


def test_list_runs_no_code(root):
    assert document("list") == [{"id": card.id, "title": card.title} for card in gallery().cards]
    result = graphstep("list", "shop")
    assert result.stdout.split() == ["loud", "asker", "failing", "endless", "nested"]
    assert result.stderr == ""


def test_draw_names_nodes_inside_subgraphs(root):
    drawing = document("draw", "shop/langgraph.json:nested")
    assert {"__start__", "outer", "outer/tick", "__end__"} <= set(drawing["nodes"])
    assert {"source": "__start__", "target": "outer", "conditional": False} in drawing["edges"]
    assert graphstep("draw", "shop/agent.py:nested").stdout.startswith("flowchart")
    assert not os.path.exists(os.environ["GRAPHSTEP_DB"])


def test_a_gallery_graph_runs_its_first_example_and_waits_for_approval():
    waiting = document("run", "guarded_agent")
    assert list(waiting) == ["run", "status", "path", "values", "interrupts", "error", "notices"]
    assert (waiting["status"], waiting["error"]) == ("interrupted", None)
    assert list(waiting["interrupts"][0]) == ["id", "value"]
    approved = document("run", "guarded_agent", "--answer", APPROVE)
    assert (approved["status"], approved["interrupts"]) == ("finished", [])
    kinds = [message["type"] for message in approved["values"]["messages"]]
    assert kinds[0] == "human" and kinds[-2:] == ["tool", "ai"]


def test_people_get_a_conversation_and_the_answer_to_give():
    text = graphstep("run", "guarded_agent").stdout
    assert text.startswith("guarded_agent waits for an answer")
    assert "calls refund with" in text
    assert f" '{APPROVE}'" in text
    assert "To answer: graphstep answer " in text


def test_a_graphs_prints_go_to_stderr_and_settings_arrive(root):
    write(root.parent, {"input.json": '{"value": "上海"}'.encode("utf-8-sig")})
    result = graphstep(
        *("run", "shop/agent.py:loud", "--json", "--input", "@input.json", "--db", "here.sqlite"),
        *("--context", '{"name": "Ann"}', "--config", '{"recursion_limit": 7}'),
    )
    assert json.loads(result.stdout)["values"] == {"value": "上海", "seen": ["Ann", 7]}
    for words in ("at import", "in a node", "by descriptor", "from a child", "at exit"):
        assert words in result.stderr
    assert (root.parent / "here.sqlite").exists()


def test_answers_are_used_in_the_order_asked(root):
    result = document("run", "shop:asker", "--answer", '"a"', "--answer", "null")
    assert (result["path"], result["values"]["seen"]) == (["ask"], ["a", None])


def test_a_budget_covers_the_whole_run(root):
    result = document("run", "shop:endless", "--max-nodes", 3, *["--answer", "1"] * 8)
    assert (result["status"], result["path"]) == ("paused", ["tick", "ask", "tick"])
    assert document("run", "runaway_agent", "--max-model-calls", 1)["path"].count("model") == 1


def test_a_failed_run_exits_with_1(root):
    result = document("run", "shop:failing", status=1)
    assert (result["status"], result["path"]) == ("failed", ["tick"])
    file, line = result["error"].pop("file"), result["error"].pop("line")
    assert "1 / 0" in (root / file).read_text().splitlines()[line - 1]
    assert result["error"] == {
        "type": "ZeroDivisionError",
        "message": "division by zero",
        "node": "crash",
    }
    text = graphstep("run", "shop:failing", "--input", '{"value": "\\u001b[2J"}').stdout
    assert "Error in crash" in text and "1 / 0" in text and "\x1b" not in text


def test_the_app_finds_a_run_of_the_command_line(root):
    result = document("run", "shop:asker", "--input", "@-", input='{"value": 1}')
    with connect(open_project(root), os.environ["GRAPHSTEP_DB"]) as workspace:
        assert [card.id for card in workspace.runs()] == [result["run"]]
        assert workspace.run(result["run"]).questions[0].value == "one?"


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl+C cannot be sent to one process there")
def test_ctrl_c_ends_a_busy_run_and_keeps_its_steps(tmp_path):
    source = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        def quick(state): ...
        def slow(state):
            Path("busy").touch()
            time.sleep(600)
        graph = chain(quick, slow)
    """
    root = one_file_project(tmp_path, source, "graph")
    with subprocess.Popen([*GRAPHSTEP, "run", root]) as process:
        until((root / "busy").exists)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    with connect(open_project(root), os.environ["GRAPHSTEP_DB"]) as workspace:
        assert [(card.status, card.steps) for card in workspace.runs()] == [("paused", 1)]


def test_a_file_beside_a_lone_script_is_importable(tmp_path):
    source = code("import words\nflow = giving(words.HELLO).compile()")
    write(tmp_path, {"my flow.py": source, "words.py": "HELLO = 'hi'"})
    assert document("run", tmp_path / "my flow.py")["values"]["value"] == "hi"


def test_a_second_download_is_still_a_draft_or_a_stack(tmp_path):
    draft = (CHECKOUT / "graphstep/features/builder/starters/coupon.graph.json").read_text()
    write(tmp_path, {"a.graph (1).json": draft, "A.STACK (1).JSON": '{"version": 1, "layers": []}'})
    assert "send_coupon" in document("draw", tmp_path / "a.graph (1).json")["nodes"]
    assert "model" in document("draw", tmp_path / "A.STACK (1).JSON")["nodes"]


def test_prints_stay_out_of_the_json_of_lessons(root):
    lesson = """
        [[lesson]]
        graph = "loud"
        title = "Noise"

        [[lesson.stop]]
        first = [{ input = { seen = [] }, config = { recursion_limit = 7 } }]
        ask = "How does it end?"
        choices = ["finished", "failed"]
        then = ["continue"]
        watch = "run.status"
        expect = "finished"
        why = "Nothing raises."
    """
    write(root, {"lessons/a.toml": lesson})
    assert document("lessons", root) == [{"graph": "loud", "title": "Noise", "problem": None}]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run"], "Missing argument"),
        (["run", "loop", "--bogus"], "No such option"),
        (["run", "loop", "--max-nodes", "0"], "--max-nodes"),
        (["run", "lop"], "Did you mean loop"),
        (["run", "shop"], "shop:loud or shop:asker"),
        (["run", "nowhere.py:graph"], "no file or folder called nowhere.py"),
        (["run", "loop", "--input", "{'a': 1}"], "line 1, column 2"),
        (["run", "loop", "--input", "@nowhere.json"], "nowhere.json cannot be read"),
        (["run", "loop", "--input", "[" * 101 + "]" * 101], "100 levels"),
        (["run", "loop", "--answer", "yes"], "double quotes"),
        (["run", "loop", "--input", "[1]"], "refused this input"),
        (["run", "loop", "--db", "shop/agent.py"], "not an SQLite database"),
        (["draw", "shop/agent.py:missing"], "nothing called 'missing'"),
        (["list", "nowhere"], "no file or folder"),
        (["lsit"], "Did you mean list?"),
    ],
)
def test_bad_usage_or_input_exits_with_2(root, arguments, words):
    error = document(*arguments, status=2)
    assert list(error) == ["error"]
    assert words in error["error"]


def test_without_json_an_error_goes_to_stderr():
    result = graphstep("run", "lop")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("Error: ") and "Traceback" not in result.stderr
