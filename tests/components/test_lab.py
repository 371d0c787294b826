"""In the lab, a yes counts once, and a scenario's faults stay with its run."""

import re

import pytest

from components.lab.actions import check_key, perform
from components.lab.adjuster import Adjuster
from components.lab.state import Lab
from components.workbench import actions, events  # noqa: F401 (for its handlers)
from components.workbench.events import Event
from components.workbench.inspector import all_tabs
from components.workbench.session import Session
from graphstep.errors import LoadError
from graphstep.project.project import open_project
from graphstep.worker.workspaces import close_workspaces, workspace
from tests.projects.support import one_file_project, settle, until

SOURCE = """
from langchain.agents import create_agent
from langchain.agents.middleware import ToolErrorMiddleware, ToolRetryMiddleware
from graphstep.models import chat_model

def get_weather(city: str) -> str:
    "Get the weather in a city."
    with open("calls.txt", "a") as calls:
        calls.write("x")
    return "Sunny."

layers = [ToolRetryMiddleware(initial_delay=0), ToolErrorMiddleware(lambda error, _: "Failed.")]
agent = create_agent(chat_model(), [get_weather], middleware=layers)
"""


@pytest.fixture(scope="module", autouse=True)
def _own_database():
    """One database, and so one worker, for all the tests here."""
    yield
    close_workspaces()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return open_project(one_file_project(tmp_path_factory.mktemp("lab"), SOURCE, "agent"))


@pytest.fixture
def lab(project):
    (project.manifest.root / "calls.txt").write_text("")
    return Lab(Adjuster(project, "agent"))


def calls(project):
    return len((project.manifest.root / "calls.txt").read_text())


def show(lab, *clicks):
    key = check_key(lab.subject.reading.checks()[0])
    for action in clicks:
        perform(lab, Event(action, key))


def test_a_double_click_runs_a_scenario_once(lab, project):
    before = len(workspace(project).runs())
    show(lab, "show_anyway", "show", "dismiss", "show_anyway")
    assert len(workspace(project).runs()) == before
    show(lab, "show", "show_anyway", "show_anyway")
    assert len(workspace(project).runs()) == before + 1


def test_a_double_click_explores_and_compares_once(lab, project):
    consent = lab.explorer.consent(lab.subject)
    for _ in range(2):
        perform(lab, Event("explore", consent, {"request": "Weather in Oslo?", "fault": "tools"}))
    until(lambda: perform(lab, Event("refresh")) or not lab.explorer.busy)
    assert calls(project) == 1  # Only the order that retries gets past the fault.
    before = len(workspace(project).runs())
    for _ in range(2):
        perform(lab, Event("compare_pair", "0"))
    assert len(workspace(project).runs()) == before + 2


def test_after_a_reload_a_new_run_has_no_fault(lab, project):
    show(lab, "show", "show_anyway")
    reloaded, graphs = Lab(Adjuster(project, "agent")), workspace(project)
    reloaded.follow(lab.address)
    all_tabs()
    reloaded.bench = session = Session(graphs, reloaded.graph)
    for event in (Event("open", reloaded.run_id), Event("start"), Event("continue")):
        events.perform(session, event)
    assert settle(graphs, session.run_id).card.status == "finished"
    assert calls(project) == 1
    assert reloaded.follow_bench() and reloaded.graph.card.id == "agent"


def test_changes_follow_the_file_until_it_has_them(tmp_path):
    project = open_project(one_file_project(tmp_path, SOURCE, "agent"))
    file, graphs = next(project.manifest.root.glob("*.py")), workspace(project)
    lab = Lab(Adjuster(project, "agent"))
    retry, catch = "ToolRetryMiddleware", "ToolErrorMiddleware"
    perform(lab, Event("arrange", [catch, retry]))
    lab.show_run(graphs.start(lab.subject.reading.id, {"messages": ["Hello"]}).card.id)
    old_address = lab.address

    def save(source):
        file.write_text(source)
        graphs.reload(force=True)
        lab.follow(lab.address)
        return [layer.name for layer in lab.subject.reading.agent.layers]

    todo = SOURCE.replace("import ToolE", "import TodoListMiddleware, ToolE")
    todo = todo.replace("layers = [", "layers = [TodoListMiddleware(), ")
    assert save(todo) == ["TodoListMiddleware", catch, retry]
    assert "still fit it are kept" in lab.notice and not lab.run_id
    assert Adjuster(project, old_address["graph"]).reading.id == lab.subject.reading.id
    with pytest.raises(LoadError, match="do not fit its file"):
        graphs.graph(old_address["graph"])

    (paste,) = lab.subject.listing().pastes
    pasted = re.sub("^layers = .*", lambda _: paste.code, todo, flags=re.MULTILINE)
    assert save(pasted) == ["TodoListMiddleware", catch, retry]
    assert (lab.subject.reading.id, lab.can_undo) == ("agent", False)
