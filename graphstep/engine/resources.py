"""What all runs of one graph share."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.pregel import Pregel

from graphstep.compat import channels
from graphstep.compat.own_serializer import own_serializer, read_back
from graphstep.engine.recorded import RecordedGraph, topology_of
from graphstep.errors import StorageError
from graphstep.storage.checkpoints import Saver
from graphstep.storage.codec import Codec
from graphstep.storage.database import Database
from graphstep.storage.events import Shape
from graphstep.storage.journal import Event, Journal
from graphstep.storage.runs import Runs
from graphstep.storage.stock import keep_latest, set_up_stock
from graphstep.storage.store import Store, open_store
from graphstep.storage.store_log import StoreWrite
from graphstep.structure.mode import needs_async
from graphstep.structure.topology import contents, own_topology, topology
from graphstep.views import Topology


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=10).hexdigest()


class Resources:
    def __init__(self, graph: Pregel[Any], database: Database, name: str, project: str) -> None:
        self.graph = graph
        self.name = name
        self.project = project
        self.database = database
        self.runs = Runs(database)
        self.journal = Journal(database)
        self.codec = Codec(database)
        self.saver = Saver(database, self.codec)
        set_up_stock(database)
        self.store = open_store(database, project, graph.store, self.codec)
        self.notice = ""
        """What each run that moves is to be marked with."""
        self._subgraphs: dict[str, Pregel[Any] | None] = {}
        self.shapes_by_graph: WeakKeyDictionary[Any, dict[bool, Shape]] = WeakKeyDictionary()
        self.is_programs = False
        """The graph is a watched program's, whose checkpointers and stores no run may write."""

    @cached_property
    def topology(self) -> Topology:
        graph = self.graph
        return topology_of(graph.shape) if isinstance(graph, RecordedGraph) else topology(graph)

    @cached_property
    def viewer(self) -> Saver:
        """A saver that reads long conversations quickly, whose messages must not be changed."""
        return Saver(self.database, self.codec.viewing())

    @cached_property
    def round_trip(self) -> Callable[[Any], Any]:
        """What the graph's own checkpointer would give back of a value."""
        return partial(read_back, own_serializer(self.graph))

    @cached_property
    def is_async(self) -> bool:
        return needs_async(self.graph)

    def store_of(
        self,
        owner: str | None,
        inherited: Sequence[tuple[str, int]],
        edits: Sequence[StoreWrite] = (),
    ) -> Store:
        return Store(
            self.database,
            self.codec,
            owner,
            inherited=inherited,
            edits=edits,
            beneath=self.graph.store,
        )

    def value(self, event: Event) -> Any:
        """The value that is stored with an event, if one is."""
        return self.codec.loads_typed(self.journal.value(event)) if event.has_value else None

    def keep_latest(self, run_id: str) -> None:
        """Let LangGraph's own saver open the run as it is now. The run does not need that."""
        with suppress(StorageError, ValueError):
            keep_latest(self.database, self.codec.keeper, run_id)

    def shape(self, path: str, graph: Pregel[Any], *, shallow: bool = False) -> Shape:
        """What a run must keep of a subgraph, to show it when that is not at hand.

        A `shallow` one leaves out its own subgraphs, for the graph around it has drawn them.
        """
        shapes = self.shapes_by_graph.setdefault(graph, {})
        if shallow not in shapes:
            specs = channels.state_specs(graph)
            drawn = asdict(own_topology(graph) if shallow else topology(graph))
            keys = {key: channels.describe(spec) for key, spec in specs.items()}
            one_value = channels.is_one_value(graph)
            shapes[shallow] = {
                "topology": drawn,
                "keys": keys,
                "one_value": one_value,
                "id": digest(repr({"topology": drawn, "keys": keys, "one_value": one_value})),
                "shallow": shallow,
                "path": "",
            }
        return {**shapes[shallow], "id": digest(path + shapes[shallow]["id"]), "path": path}

    def running_subgraph(self, path: str, graph: Pregel[Any], *, shallow: bool = False) -> Shape:
        shape = self.shape(path, graph, shallow=shallow)
        self._subgraphs[shape["id"]] = graph
        return shape

    def subgraph(self, shape: Event[Shape]) -> Pregel[Any] | None:
        """The graph that a shape was taken from, if it has run here or can be found."""
        if shape["id"] not in self._subgraphs:
            path, shallow = shape["path"], bool(shape.get("shallow"))
            found = (
                graph
                for graph in graphs_along(self.graph, path)
                if self.shape(path, graph, shallow=shallow)["id"] == shape["id"]
            )
            self._subgraphs[shape["id"]] = next(found, None)
        return self._subgraphs[shape["id"]]


def graphs_along(graph: Pregel[Any], path: str) -> Iterator[Pregel[Any]]:
    """The graphs that may run inside the node with this full name."""
    for name, node in graph.nodes.items():
        if path == name or path.startswith(f"{name}/"):
            for inner in contents(node.bound, through_tools=True):
                if isinstance(inner, Pregel):
                    rest = path[len(name) + 1 :]
                    yield from graphs_along(inner, rest) if rest else [inner]
