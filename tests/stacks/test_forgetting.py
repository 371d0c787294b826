"""The module that each edit of a stack or a draft makes is let go, unless a graph needs it."""

import gc
import sys

from graphstep.features.codegen import execution
from graphstep.features.codegen.stack import read_stack
from graphstep.features.middleware.stacks.loading import build_agent
from graphstep.structure.source import node_source
from tests.stacks.stacks import layer, stack


def test_a_module_goes_with_its_last_graph(monkeypatch):
    def modules():
        return {name for name in sys.modules if name.startswith("authored_")}

    def agent(number):
        gc.collect()
        return build_agent(read_stack(stack(layer("guard", reply=f"Reply {number}"))))

    monkeypatch.setattr(execution, "RECENT_MODULES", 2)
    before = modules()
    first = agent(0).with_config(tags=["a copy"])
    for number in range(1, 6):
        agent(number)
    assert len(modules() - before) == 3
    assert "def before_model" in node_source(first, "Guard.before_model").text
    del first
    agent(5)
    assert len(modules() - before) == 2
    assert "def before_model" in node_source(agent(0), "Guard.before_model").text
