"""A folder that holds what the manual's commands name, made from its own examples."""

import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from bench.app import ROOT
from bench.manual import blocks
from bench.postgres import new_database
from graphs.weather_agent import graph

ECHO = """
from langgraph.graph import START, StateGraph

def make_graph():
    return StateGraph(dict).add_node("echo", lambda state: state).add_edge(START, "echo").compile()

graph = make_graph()
"""


def chat(saver, thread, text):
    saver.setup()
    agent = graph.copy({"checkpointer": saver})
    agent.invoke({"messages": [text]}, {"configurable": {"thread_id": thread}})


@pytest.fixture(scope="package")
def agents(server):
    """Another program's database."""
    url = new_database(server)
    with PostgresSaver.from_conn_string(url) as saver:
        chat(saver, "42", "What is the weather in Paris?")
    return url


@pytest.fixture
def folder(tmp_path):
    manifest, cards = blocks("projects.md", "json")
    files = {
        "langgraph.json": manifest.text,
        "app.py": f"{ECHO}graph.invoke({{}})\n",
        "shop.py": blocks("terminal.md", "python")[0].text,
        "graphstep.json": cards.text,
        "refund.graph.json": blocks("builder.md", "json")[0].text,
        "support.stack.json": blocks("middleware.md", "json")[0].text,
        **dict.fromkeys(["agent.py", "src/support/agent.py", "src/support/triage.py"], ECHO),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    (tmp_path / "path" / "to").mkdir(parents=True)
    for name in ("my_project", "path/to/project"):
        (tmp_path / name).symlink_to(tmp_path)
    (tmp_path / "graphs").symlink_to(ROOT / "graphs")
    with SqliteSaver.from_conn_string(str(tmp_path / "checkpoints.db")) as saver:
        chat(saver, "1", "Where is order B123?")
    return tmp_path
