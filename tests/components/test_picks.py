"""What is picked in the inspector belongs to one step, and to one run."""

import html
from contextlib import closing

import pytest

from components.workbench import actions, forks, inspector  # noqa: F401 (for their handlers)
from components.workbench.events import Event, perform
from components.workbench.session import Session
from graphstep.analysis.views import Edit
from graphstep.project.project import open_project
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from tests.projects.support import write

TEAM = """
import asyncio
from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, MessagesState, StateGraph

class Echo(BaseChatModel):
    @property
    def _llm_type(self):
        return "echo"

    def _generate(self, messages, stop=None, run_manager=None, **options):
        broken = [{"name": "lookup", "args": '{"city": "<Os', "id": "1", "error": "Unterminated"}]
        topic = messages[0].content
        reply = AIMessage(f"about {topic}", invalid_tool_calls=broken * (topic == "gamma"))
        return ChatResult(generations=[ChatGeneration(message=reply)])

agent = create_agent(Echo(), middleware=[ModelCallLimitMiddleware(run_limit=9)])

async def fan(state):
    asked = (agent.ainvoke({"messages": [topic]}) for topic in ("alpha", "beta", "gamma"))
    return {"messages": [each["messages"][-1] for each in await asyncio.gather(*asked)]}

graph = StateGraph(MessagesState).add_node(fan).add_edge(START, "fan").compile()
"""
ITEM = '[["shop"], "hours"]'


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    write(root := tmp_path_factory.mktemp("picks"), {"team.py": TEAM})
    with closing(connect(open_project(root / "team.py"), root / "runs.sqlite")) as workspace:
        yield workspace


@pytest.fixture
def session(workspace):
    inspector.all_tabs()
    session = Session(workspace, workspace.graph("graph"))
    run_id = workspace.start("graph", {"messages": []}).card.id
    session.open(workspace.command(run_id, Command("continue"), wait=60))
    return session


def panel(session, tab):
    perform(session, Event("tab", tab))
    return html.unescape(inspector.panel(session))


def test_each_step_of_parallel_agents_shows_its_own_model_call(session):
    topics, shown = ("alpha", "beta", "gamma"), {"model": [], "after_model": []}
    for index, step in session.steps:
        perform(session, Event("look", f"{index} {step.id}"))
        hook, call = step.name.replace(".", "/").rpartition("/")[2], panel(session, "model")
        if hook in shown:
            [topic] = [topic for topic in topics if f"about {topic}" in call]
            shown[hook].append(topic)
            assert ("called no model itself" in call) == (hook != "model")
        if hook == "model":
            for tab in ("changes", "layers"):
                assert [each for each in topics if each in panel(session, tab)] == [topic]
    assert {hook: tuple(sorted(seen)) for hook, seen in shown.items()} == dict.fromkeys(
        shown, topics
    )


def test_a_call_that_could_not_be_parsed_is_marked_and_is_a_finding(session):
    messages = panel(session, "messages")
    assert messages.count("could not be parsed") == 1
    assert '{"city": "<Os' in messages
    assert "Unterminated" in messages
    assert "could not be parsed, so it was not run" in panel(session, "checks")
    assert "<Os" not in inspector.panel(session)


@pytest.mark.parametrize(
    ("begin", "end"),
    [
        ("store_open", Event("store_save", typed={"item": ITEM, "value": '{"opens": 1}'})),
        ("store_doom", Event("store_delete", ITEM)),
    ],
)
def test_a_change_begun_in_a_forks_store_does_not_reach_the_projects(session, begin, end):
    source, travel = session.run_id, session.travel
    travel.remember(None, ("shop",), "hours", {"opens": 9})
    session.open(travel.fork(source, Edit(0)))
    travel.remember(session.run_id, ("shop",), "hours", {"opens": 10})
    perform(session, Event(begin, ITEM))
    armed = ("Value as JSON", "Delete for good")
    assert any(words in panel(session, "store") for words in armed)
    perform(session, Event("branch", source))
    assert not any(words in panel(session, "store") for words in armed)
    perform(session, end)
    [item] = travel.memories(None, None, "", 0).items
    assert "9" in item.text


def test_a_misspelt_breakpoint_is_refused_until_it_is_added_anyway(session):
    perform(session, Event("add_breakpoint", typed={"change": "mesages"}))
    assert "Did you mean messages?" in panel(session, "breakpoints")
    assert session.breakpoints == ()
    perform(session, Event("add_pending_breakpoint"))
    assert [(point.change, point.pending) for point in session.breakpoints] == [("mesages", True)]
    assert "Add it anyway" not in panel(session, "breakpoints")
