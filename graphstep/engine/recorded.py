"""A stand-in for a graph that is not at hand, with which its runs can still be looked at."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any
from zlib import crc32

from langgraph.channels import LastValue
from langgraph.pregel import Pregel

from graphstep.storage.database import Database
from graphstep.storage.documents import Documents
from graphstep.storage.kept_graphs import RECORDED as RECORDED
from graphstep.storage.kept_graphs import kept_graph_id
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


def keep_graph(database: Database, name: str, shape: Mapping[str, Any]) -> None:
    """For a graph that no file names, so that its runs can be shown and saved without it."""
    Documents(database).put(
        RECORDED, graph_id_of(name, shape), json.dumps({"graph": name, **shape})
    )


def graph_id_of(name: str, shape: Mapping[str, Any]) -> str:
    """The id under which `keep_graph` keeps a graph of this name and shape."""
    return f"{RECORDED}:{shape['id']}{crc32(name.encode(errors='replace')):08x}"


def kept_graph(database: Database, run_id: str) -> RecordedGraph:
    """The stand-in for a run's graph."""
    shape = Documents(database).get(RECORDED, kept_graph_id(database, run_id))
    return RecordedGraph(json.loads(shape))


def topology_of(shape: Mapping[str, Any]) -> Topology:
    nodes, edges = shape["topology"]["nodes"], shape["topology"]["edges"]
    return Topology(tuple(Node(**node) for node in nodes), tuple(Edge(**edge) for edge in edges))
