"""Every example of every graph, stepped to its end, against plain `invoke`."""

import copy

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START
from langgraph.types import Command

from graphstep import Debugger
from graphstep.inspection.inspector import Inspector
from graphstep.plain import to_plain
from graphstep.structure.topology import topology

ANSWERS = {"refund_approval": "approve", "guarded_agent": {"decisions": [{"type": "approve"}]}}


def comparable(state):
    plain = to_plain(state)
    for message in plain.get("messages", ()):
        del message["id"]  # random
    return plain


class Path(BaseCallbackHandler):
    """The nodes and tasks that finish, at any depth, each by the last part of its name."""

    def __init__(self):
        self.running, self.finished = {}, []

    def on_chain_start(self, serialized, inputs, *, run_id, metadata, name, **_):
        task = metadata.get("langgraph_checkpoint_ns")
        if name == metadata.get("langgraph_node") != START and task not in self.running.values():
            self.running[run_id] = task

    def on_chain_end(self, outputs, *, run_id, **_):
        if task := self.running.pop(run_id, None):
            self.finished.append(task.split("|")[-1].split(":")[0])

    def on_chain_error(self, error, *, run_id, **_):
        self.running.pop(run_id, None)


def run_plainly(graph, given, answer):
    """The path, and the output or the name of the error."""
    graph, path = copy.copy(graph), Path()
    graph.checkpointer = InMemorySaver()
    config = {"configurable": {"thread_id": "1"}, "callbacks": [path]}
    try:
        output = graph.invoke(given, config)
        while "__interrupt__" in output:
            output = graph.invoke(Command(resume=answer), config)
    except Exception as error:
        return path.finished, type(error).__name__
    return path.finished, comparable(output)


def step_to_the_end(run, answer):
    """Returns each node that the run paused before."""
    stops = []
    while run.status in ("paused", "interrupted"):
        if run.status == "interrupted":
            run.answer({run.interrupts[0].id: answer})
        else:
            stops += run.next
            run.step()
    return stops


def test_stepping_changes_nothing(every_example, load, example, tmp_path):
    name = every_example[0]
    path, outcome = run_plainly(load(name), example(*every_example), ANSWERS.get(name))
    with Debugger(load(name), db=tmp_path / "runs.sqlite") as debugger:
        run = debugger.start(example(*every_example))
        step_to_the_end(run, ANSWERS.get(name))
        assert (run.error.type if run.error else comparable(run.output)) == outcome
        stepped = [node.split("/")[-1] for node in run.path]
        in_order = sorted if name.startswith("parallel") else list
        assert in_order(stepped) == in_order(path)
        assert Inspector(run).topology() == topology(load(name)), "not all was drawn beforehand"


@pytest.mark.parametrize(
    ("name", "inside"),
    [
        ("coupon_with_writer", {"write_note/model", "write_note/tools"}),
        ("agent_as_node", {"assistant/model", "assistant/tools"}),
        ("functional", {"write_guide/outline", "write_guide/write_section"}),
    ],
)
def test_step_enters_agents_and_tasks(name, inside, load, example, tmp_path):
    with Debugger(load(name), db=tmp_path / "runs.sqlite") as debugger:
        stops = step_to_the_end(debugger.start(example(name)), None)
    assert {node for node in stops if "/" in node} == inside
