import operator
from itertools import pairwise
from typing import Annotated, TypedDict

import pytest
from langgraph.graph import START, StateGraph


class Log(TypedDict, total=False):
    log: Annotated[list, operator.add]


@pytest.fixture
def chain():
    """Makes a builder whose nodes, given by name, follow START and each other."""

    def build(**nodes):
        builder = StateGraph(Log)
        for name, node in nodes.items():
            builder.add_node(name, node)
        for source, target in pairwise([START, *nodes]):
            builder.add_edge(source, target)
        return builder

    return build
