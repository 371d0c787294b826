"""A stand-in for a graph that is not at hand, with which its runs can still be looked at."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from langgraph.channels import LastValue
from langgraph.pregel import Pregel

from graphstep.views import START, Edge, Node, Topology


class RecordedGraph(Pregel[Any]):
    """It has no nodes. `shape` is what a run keeps of a graph: its topology and its keys."""

    def __init__(self, shape: Mapping[str, Any]) -> None:
        super().__init__(
            nodes={},
            channels={START: LastValue(object)},
            input_channels=START,
            output_channels=START,
            auto_validate=False,
        )
        self.shape = shape


def topology_of(shape: Mapping[str, Any]) -> Topology:
    nodes, edges = shape["topology"]["nodes"], shape["topology"]["edges"]
    return Topology(tuple(Node(**node) for node in nodes), tuple(Edge(**edge) for edge in edges))
