import copy
import functools
import json
import runpy
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

GALLERY = Path(__file__).parents[2] / "graphs"
CARDS = json.loads((GALLERY / "graphstep.json").read_text(encoding="utf-8"))["graphs"]


@functools.cache
def _load(graph_id):
    return runpy.run_path(str(GALLERY / f"{graph_id}.py"))["graph"]


def pytest_generate_tests(metafunc):
    if "every_example" in metafunc.fixturenames:
        pairs = [(name, n) for name, card in CARDS.items() for n in range(len(card["examples"]))]
        metafunc.parametrize("every_example", pairs, ids=lambda pair: f"{pair[0]}-{pair[1]}")
    if "every_graph" in metafunc.fixturenames:
        metafunc.parametrize("every_graph", CARDS)


@pytest.fixture
def gallery():
    return GALLERY


@pytest.fixture
def load():
    return _load


@pytest.fixture
def example():
    """Gives a fresh copy of the input of a graph's example."""
    return lambda graph_id, n=0: json.loads(json.dumps(CARDS[graph_id]["examples"][n]["input"]))


@pytest.fixture
def context():
    """Gives the context of a graph's example, or None."""
    return lambda graph_id, n=0: CARDS[graph_id]["examples"][n].get("context")


@pytest.fixture
def run(load, example, context):
    return lambda name, number=0: load(name).invoke(
        example(name, number), context=context(name, number)
    )


@pytest.fixture
def updates(load, example):
    def stream(name, number=0):
        return [pair for each in load(name).stream(example(name, number)) for pair in each.items()]

    return stream


@pytest.fixture
def with_memory(load):
    def attach(name):
        graph = copy.copy(load(name))
        graph.checkpointer, graph.store = InMemorySaver(), InMemoryStore()
        return graph

    return attach
