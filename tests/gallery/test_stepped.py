"""Every example of every graph, stepped to its end, against plain `invoke`."""

import copy
import json
import re

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from graphstep import Debugger, InputError
from graphstep.analysis.inspector import Inspector
from graphstep.engine.values.plain import to_plain
from graphstep.structure.topology import topology

APPROVAL = {"decisions": [{"type": "approve"}]}
ANSWERS = {
    "refund_approval": "approve",
    "copy_review": "Our new lamp is bright.",
    "choose_layer": "no",
    "guarded_agent": APPROVAL,
    "deep_agent": APPROVAL,
}
RANDOM = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(-\d+)?|\d{4}-\d\d-\d\dT[\d:.+]+"


def comparable(state):
    """Without message ids and the times of files."""
    return json.loads(re.sub(RANDOM, "", json.dumps(to_plain(state))))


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


def run_plainly(graph, given, context, answer):
    """The path, and the output or the name of the error."""
    graph, path = copy.copy(graph), Path()
    graph.checkpointer, graph.store = InMemorySaver(), InMemoryStore()
    if graph.cache:
        graph.cache = type(graph.cache)()
    config = {"configurable": {"thread_id": "1"}, "callbacks": [path]}
    try:
        output = graph.invoke(given, config, context=context)
        while "__interrupt__" in output:
            output = graph.invoke(Command(resume=answer), config, context=context)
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


def test_stepping_changes_nothing(every_example, load, example, context, tmp_path):
    name = every_example[0]
    given = context(*every_example)
    path, outcome = run_plainly(load(name), example(*every_example), given, ANSWERS.get(name))
    with Debugger(load(name), db=tmp_path / "runs.sqlite") as debugger:
        if outcome == "ValidationError":
            with pytest.raises(InputError, match="refused this input"):
                debugger.start(example(*every_example))
            return
        if load(name).cache:
            load(name).clear_cache()
        run = debugger.start(example(*every_example), context=given)
        step_to_the_end(run, ANSWERS.get(name))
        assert (run.error.type if run.error else comparable(run.output)) == outcome
        stepped = [node.split("/")[-1] for node in run.path]
        if name == "cache_and_retry":  # a callback hears nothing of a cache hit
            assert stepped.pop(2) == "look_up_rate"
        if name == "swarm":  # and takes a Command to the parent for an error
            path, stepped = ([n for n in p if n == "model"] for p in (path, stepped))
        in_order = sorted if name.startswith(("parallel", "research_team")) else list
        assert in_order(stepped) == in_order(path)
        if name != "deep_agent":  # which sub-agent a tool calls shows only in a run
            assert Inspector(run).topology() == topology(load(name)), "not all drawn beforehand"


@pytest.mark.parametrize(
    ("name", "inside"),
    [
        ("coupon_with_writer", {"write_note/model", "write_note/tools"}),
        ("agent_as_node", {"assistant/model", "assistant/tools"}),
        ("hierarchy", {"shop/tracker/model", "travel/forecaster/tools"}),
        ("deep_agent", {"tools/model", "tools/tools"}),
        ("functional", {"write_guide/outline", "write_guide/write_section"}),
    ],
)
def test_step_enters_agents_and_tasks(name, inside, load, example, tmp_path):
    with Debugger(load(name), db=tmp_path / "runs.sqlite") as debugger:
        stops = step_to_the_end(debugger.start(example(name)), ANSWERS.get(name))
    assert inside <= set(stops)
