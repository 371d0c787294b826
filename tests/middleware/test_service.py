"""A user's own agent, through the worker and the command line."""

import pytest

from graphstep.common.findings import Scenario, Trouble
from graphstep.errors import InputError
from graphstep.features.middleware.api import Layers
from graphstep.features.middleware.variants import variant_id
from graphstep.project.project import open_project
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from tests.cli.support import document, graphstep
from tests.projects.support import settle, until

SOURCE = '''\
from pathlib import Path
from langchain.agents import create_agent
from langchain.agents.middleware import *
from graphstep.models import chat_model
from graphstep.models.offline import Fault, failing
from langchain_core.tools import tool

@tool
def get_weather(city: str) -> str:
    """Get the weather in a city."""
    Path("called").touch()
    return "It is fine."

print("loading")
graph = create_agent(
    chat_model(),
    [failing(get_weather, Fault("timeout", 2))],
    middleware=[
        ToolRetryMiddleware(initial_delay=0),
        ToolErrorMiddleware(lambda error, request: "It failed."),
        HumanInTheLoopMiddleware({"get_weather": True}),
    ],
)
'''
WEATHER = {"messages": [{"role": "user", "content": "What is the weather in Paris?"}]}
APPROVE = {"decisions": [{"type": "approve"}]}


@pytest.fixture
def file(tmp_path):
    (tmp_path / "agent.py").write_text(SOURCE)
    return tmp_path / "agent.py"


def last_words(workspace, run_id):
    until(lambda: settle(workspace, run_id).card.status == "finished")
    return workspace.conversation(run_id).messages[2].text


def test_checking_fixing_and_exploring(file, tmp_path):
    project, db = open_project(str(file)), tmp_path / "runs.sqlite"
    with connect(project, db) as workspace:
        layers = workspace.service(Layers)
        check = layers.checks("graph")[0]
        assert check.code == "retry-shadowed"
        fixed = variant_id("graph", check.fix.edits, agent=check.agent)
        assert layers.listing(fixed).text.splitlines()[1:3] == [
            '    ToolErrorMiddleware(lambda error, request: "It failed."),',
            '    ToolRetryMiddleware(initial_delay=0, on_failure="error"),',
        ]
        assert "retry-shadowed" not in [check.code for check in layers.checks(fixed)]
        shown = layers.play("graph", check.scenario, check.agent)
        assert settle(workspace, shown).questions[0].approvals[0].tool == "get_weather"

        scenario = Scenario(WEATHER, decision="approve")
        assert layers.estimate("graph").runs == 6
        with pytest.raises(InputError, match=r"6 runs.*real tools"):
            layers.explore("graph", scenario)
        with pytest.raises(InputError, match="refused this input"):
            layers.explore("graph", Scenario({"messages": [{"role": "nobody"}]}), confirmed=True)
        assert not (tmp_path / "called").exists()
        job = layers.explore("graph", scenario, confirmed=True)
        result = layers.exploration(job.id, wait=60)
        [pair] = [pair for pair in result.pairs if pair.matters]
        runs = [layers.record(job.id, order) for order in pair.orders]
        assert [last_words(workspace, run) for run in runs] == ["It failed.", "It is fine."]
        paused = workspace.start(fixed, WEATHER).card.id

    with connect(project, db) as workspace:
        workspace.command(paused, Command("continue"))
        answer = {settle(workspace, paused).questions[0].id: APPROVE}
        workspace.command(paused, Command("answer", value=answer))
        workspace.command(paused, Command("continue"))
        assert last_words(workspace, paused) == "It is fine."
        layers = workspace.service(Layers)
        assert layers.passage(paused, at=0) is None
        assert [beat.tone for beat in layers.passage(paused, number=2).beats].count("retry") == 2
    assert file.read_text() == SOURCE


def test_a_run_is_made_again_with_its_faults_answers_and_secret_context(file, tmp_path):
    reads = "    context_schema=dict,\n    middleware=[before_agent(check),"
    check = "def check(state, runtime):\n    assert runtime.context['api_key'] == 'hunter2-22'\n\n"
    file.write_text(SOURCE.replace("    middleware=[", reads).replace("graph =", check + "graph ="))
    with connect(open_project(str(file)), tmp_path / "runs.sqlite") as workspace:
        layers = workspace.service(Layers)
        faults, context = (Trouble("outage", "get_weather", 1),), {"api_key": "hunter2-22"}
        before = layers.play("graph", Scenario(WEATHER, faults, (APPROVE,), context))
        assert last_words(workspace, before) == "It failed."
        after = layers.rerun(before, variant_id("graph", layers.checks("graph")[0].fix.edits))
        assert last_words(workspace, after) == "It is fine."
        [call] = [each for each in layers.passages(after) if each.kind == "tool"]
        assert [beat.text for beat in call.beats if beat.way == "centre"] == [
            "get_weather raised ConnectionError",
            "get_weather returned",
        ]


def test_check_on_the_command_line(file):
    finding, advice = document("check", f"{file}:graph", status=1)
    assert finding.keys() == {"code", "severity", "message", "involves"}
    assert finding["involves"] == ["ToolRetryMiddleware", "ToolErrorMiddleware"]
    assert (advice["code"], advice["severity"]) == ("no-call-limit", "advice")
    result = graphstep("check", "guarded_agent")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "0 findings, 2 advice.")


def test_orders_on_the_command_line(file, tmp_path):
    (tmp_path / "input.json").write_text(str(WEATHER).replace("'", '"'))
    words = ["orders", f"{file}:graph", "--input", f"@{tmp_path / 'input.json'}"]
    assert "--yes to run it 6 times" in document(*words, status=2, input="")["error"]
    result = document(*words, "--yes", "--answer", '{"decisions": [{"type": "approve"}]}')
    assert (result["orders"], result["runs"]) == (6, 6)
    assert [outcome["count"] for outcome in result["outcomes"]] == [3, 3]
    assert result["outcomes"][0].keys() == {"count", "example", "summary"}
