"""What all runs of one graph share."""

from __future__ import annotations

import hashlib
from dataclasses import asdict
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.pregel import Pregel

from graphstep.internals import channels
from graphstep.storage.checkpoints import Saver
from graphstep.storage.codec import Codec
from graphstep.storage.database import Database
from graphstep.storage.journal import Event, Journal
from graphstep.storage.runs import Runs
from graphstep.storage.store import open_store
from graphstep.structure.mode import needs_async
from graphstep.structure.topology import topology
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
        self.codec = Codec()
        self.saver = Saver(database, self.codec)
        self.store = open_store(database, project, graph.store)
        self.specs: dict[str, channels.Channels] = {}
        """The state channels of each shape of subgraph that has run in this process."""
        self._shapes: WeakKeyDictionary[Pregel[Any], dict[str, Any]] = WeakKeyDictionary()

    @cached_property
    def topology(self) -> Topology:
        return topology(self.graph)

    @cached_property
    def is_async(self) -> bool:
        return needs_async(self.graph)

    def value(self, event: Event) -> Any:
        """The value that is stored with an event, if one is."""
        return self.codec.loads_typed(self.journal.value(event)) if event.has_value else None

    def shape(self, path: str, graph: Pregel[Any]) -> dict[str, Any]:
        """What a run must keep of a subgraph, to show it when that is not at hand."""
        specs = channels.state_specs(graph)
        if graph not in self._shapes:
            shape = {
                "topology": asdict(topology(graph)),
                "keys": {key: channels.describe(spec) for key, spec in specs.items()},
                "one_value": channels.is_one_value(graph),
            }
            self._shapes[graph] = {**shape, "id": digest(repr(shape))}
        shape = self._shapes[graph]
        shape_id = digest(path + str(shape["id"]))
        self.specs[shape_id] = specs
        return {**shape, "id": shape_id, "path": path}
