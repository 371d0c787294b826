import copy
from contextlib import ExitStack

import pytest

from graphstep import Debugger
from graphstep.compat.agents import remember_agents

remember_agents()


@pytest.fixture
def start(tmp_path):
    """Begin a run of a graph, with a debugger of its own."""
    with ExitStack() as debuggers:

        def start(graph, input, **settings):
            debugger = debuggers.enter_context(Debugger(graph, tmp_path / "runs.sqlite"))
            return debugger.start(copy.deepcopy(input), **settings)

        yield start
