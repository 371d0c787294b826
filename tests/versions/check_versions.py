"""`make test-versions`: the product, and the engine's own tests, on each supported release."""

import subprocess

import pytest

from graphstep.analysis.views import Edit
from graphstep.common.findings import Scenario
from graphstep.features.middleware.api import Layers
from graphstep.features.middleware.scenarios import saying
from graphstep.project.project import open_project
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from graphstep.worker.travel.api import Travel
from tests.cli.support import CHECKOUT, document
from tests.projects.support import finish, one_file_project, settle, until, write
from tests.versions.environments import RELEASES, TOO_OLD, WITHOUT_LANGCHAIN, frozen, make, uv

pytestmark = pytest.mark.timeout(900)

SUITES = (
    "tests/engine",
    "tests/lines",
    "tests/middleware",
    "--ignore=tests/middleware/test_service.py",
)
PLAIN = """
def first(state):
    return {"seen": ["first"], "value": 1}
def second(state):
    return {"seen": ["second"], "value": state["value"] * 2}
graph = chain(first, second)
"""
AGENT = """
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware, wrap_tool_call
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult

class Model(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"
    def bind_tools(self, tools, **options):
        return self
    def _generate(self, messages, stop=None, run_manager=None, **options):
        calls = [{"name": "ping", "args": {}, "id": "1"}] * (len(messages) == 1)
        return ChatResult(generations=[ChatGeneration(message=AIMessage("Hm.", tool_calls=calls))])

def ping() -> str:
    "Ask the server."
    raise TimeoutError

@wrap_tool_call
def forgiving(request, handler):
    try:
        return handler(request)
    except TimeoutError:
        return ToolMessage("No answer.", tool_call_id=request.tool_call["id"])

agent = create_agent(Model(), [ping], middleware=[ToolRetryMiddleware(initial_delay=0), forgiving])
"""
OWN_TEST = """
from graphstep import Debugger
from graphstep.testing import run_step
from agent import graph

with Debugger(graph, "runs.sqlite") as debugger:
    print(debugger.start({}).resume().values["value"])
print(run_step(project=".", graph="graph", node="second", state={"value": 4}).update["value"])
"""


def step_fork_and_reopen(root):
    with connect(open_project(root), root / "runs.sqlite") as workspace:
        assert [node.name for node in workspace.graph("graph").topology.nodes][1:3] == [
            "first",
            "second",
        ]
        assert workspace.service(Layers).checks("graph") == ()
        run_id = workspace.start("graph", {}).card.id
        workspace.command(run_id, Command("step"), wait=60)
    with connect(open_project(root), root / "runs.sqlite") as workspace:
        travel = workspace.service(Travel)
        fork = travel.fork(run_id, Edit(1, {"value": 21})).card.id
        copy = travel.import_run(travel.export_run(fork).content).id
        for each, value in ((run_id, "2"), (fork, "42"), (copy, "42")):
            workspace.command(each, Command("continue"))
            assert settle(workspace, each).card.status == "finished"
            assert workspace.value(each, "value").text == value
    assert document("run", f"{root}:graph")["path"] == ["first", "second"]


@pytest.mark.parametrize("name", RELEASES)
def test_the_engine_with_graphstep_slim(name, tmp_path):
    python = make(tmp_path / ".venv", RELEASES[name])
    locked = frozen(python)
    uv(
        "pip",
        "install",
        "--quiet",
        "--python",
        python,
        "--refresh-package",
        "graphstep-slim",
        CHECKOUT / "slim",
    )
    assert locked < frozen(python)
    assert not any("streamlit" in line for line in frozen(python))
    write(one_file_project(tmp_path, PLAIN, "graph"), {"own_test.py": OWN_TEST})
    assert subprocess.check_output([python, "own_test.py"], cwd=tmp_path).split() == [b"2", b"8"]

    write(tmp_path, {"locked.txt": "\n".join(locked)})
    tools = ("pytest", "pytest-timeout", "hypothesis", "langgraph-checkpoint-sqlite")
    uv(
        "pip",
        "install",
        "--quiet",
        "--python",
        python,
        "--constraints",
        tmp_path / "locked.txt",
        *tools,
    )
    words = [
        python,
        "-m",
        "pytest",
        "--quiet",
        "-p",
        "no:cacheprovider",
        "--basetemp",
        tmp_path / "tmp",
        *SUITES,
    ]
    result = subprocess.run(words, cwd=CHECKOUT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-20_000:] + result.stderr
    print(name, result.stdout.splitlines()[-1])


@pytest.mark.parametrize("name", RELEASES)
def test_a_project_opens_as_it_is(name, tmp_path):
    python = make(tmp_path / ".venv", RELEASES[name])
    before = frozen(python)
    step_fork_and_reopen(one_file_project(tmp_path, PLAIN + AGENT, "graph", "agent"))
    with connect(open_project(tmp_path), tmp_path / "runs.sqlite") as workspace:
        layers, scenario = workspace.service(Layers), Scenario(saying("Ping."))
        run_id = layers.play("agent", scenario)
        assert settle(workspace, run_id).card.status == "finished"
        beats = [beat.text for beat in layers.passage(run_id, number=2).beats]
        assert "swallowed TimeoutError and answered in its place" in beats
        begun = layers.explore("agent", scenario, confirmed=True)
        until(lambda: layers.exploration(begun.id, wait=1).status != "running")
        [pair] = layers.exploration(begun.id).pairs
        assert "1 try of ping" in pair.text and "3 tries of ping" in pair.text
    assert frozen(python) == before


def test_python_3_14_may_name_a_type_that_is_not_imported(tmp_path):
    make(tmp_path / ".venv", RELEASES["newest"])
    source = """
    from dataclasses import dataclass
    @dataclass
    class Context:
        user: str = "U1"
        client: Client | None = None
        others: list[Client] | None = None
    def greet(state, runtime):
        return {"value": runtime.context.user}
    def graph(config, spare: Client | None = None):
        return chain(greet, context_schema=Context)
    """
    with connect(
        open_project(one_file_project(tmp_path, source, "graph")), tmp_path / "db"
    ) as ours:
        assert finish(ours, "graph", context={"user": "U2"}) == "U2"


def test_a_project_without_langchain(tmp_path):
    make(tmp_path / ".venv", WITHOUT_LANGCHAIN)
    step_fork_and_reopen(one_file_project(tmp_path, PLAIN, "graph"))
    assert document("check", tmp_path) == []


def test_langgraph_0_runs_on_our_libraries_with_the_projects_other_packages(tmp_path):
    make(tmp_path / ".venv", TOO_OLD)
    one_file_project(tmp_path, "import six\ngraph = giving(six.__file__)", "graph")
    assert "LangGraph 0.6.11" in document("run", tmp_path, status=2)["error"]
    result = document("run", tmp_path, "--graphstep-libraries")
    assert result["values"]["value"].startswith(str(tmp_path))
    assert "on graphstep's libraries" in result["notices"][0]
