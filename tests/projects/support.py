"""Small projects on disk, and ways to wait for what a process does."""

import json
import time
from textwrap import dedent

import psutil

from graphstep.worker.api import Command

PRELUDE = """\
import operator, os, time
from pathlib import Path
from typing import Annotated, Any
from typing_extensions import TypedDict
from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

class State(TypedDict, total=False):
    seen: Annotated[list, operator.add]
    value: Any

def chain(*nodes, **options):
    return StateGraph(State, **options).add_sequence(nodes).add_edge(START, nodes[0].__name__)

def giving(value):
    def give(state):
        return {"value": value}
    return chain(give)

def await_file(name):
    while not Path(name).exists():
        time.sleep(0.005)
"""


def code(body):
    """The source of a module with the usual imports and helpers."""
    return PRELUDE + dedent(body)


def write(folder, files):
    """Write text, bytes or JSON files, and return their folder."""
    for name, content in files.items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        file.write_bytes(content)
    return folder


def one_file_project(folder, body, *names):
    graphs = {name: f"./agent.py:{name}" for name in names}
    return write(folder, {"agent.py": code(body), "langgraph.json": {"graphs": graphs}})


def until(condition, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def settle(workspace, run_id):
    """A run's view once it is at rest, followed as a page follows it."""
    view = workspace.run(run_id)
    while view.card.status == "running":
        view = workspace.run(run_id, after=view.version, wait=30)
    return view


def finish(workspace, graph_id, input=None, **settings):
    """Run a graph to its end, and return its state's `value`."""
    run_id = workspace.start(graph_id, input or {}, **settings).card.id
    workspace.command(run_id, Command("continue"))
    view = settle(workspace, run_id)
    assert view.card.status == "finished", view.failure
    text = workspace.value(run_id, "value").text
    try:
        return json.loads(text)
    except ValueError:
        return text
