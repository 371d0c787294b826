"""The shape by which a run is shown when its graph is not at hand."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from graphstep.errors import NotFoundError
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents
from graphstep.storage.journal import Event, Journal
from graphstep.storage.lineage import lineage
from graphstep.storage.runs import Runs
from graphstep.views import END, START, Edge, Node, Topology

RECORDED = "recorded"
"""The scheme, and the kind of document, of a graph that is known only by its shape."""

_UNKNOWN = {"reducer": "unknown", "delta": False, "function": ""}


def kept_graph_id(database: Database, run_id: str) -> str:
    """The id of the shape that was kept with a run or its first ancestor.

    A run of 0.2.0, or one from a file or another database, may have none. It then gets the
    shape that its journal shows: the nodes that ran, and the edges that were taken.
    """
    card, journal = Runs(database).card(run_id), Journal(database)
    documents, line = Documents(database), lineage(database, run_id)
    first = [event.get("graph", "") for event in journal.events(line[0][0], upto=1)]
    for graph_id in (*first, card.graph):
        with suppress(NotFoundError):
            documents.get(RECORDED, graph_id)
            return str(graph_id)
    events = [event for member, upto in line for event in journal.events(member, upto)]
    shape = {"graph": card.graph, **_shape_in(events)}
    shape["id"] = hashlib.blake2b(json.dumps(shape).encode(), digest_size=10).hexdigest()
    documents.put(RECORDED, graph_id := f"{RECORDED}:{shape['id']}", json.dumps(shape))
    return graph_id


def _shape_in(events: Sequence[Event]) -> dict[str, Any]:
    """Subgraphs have their own shapes in the journal, and the edges taken are added on reading."""
    boundaries = [each for each in events if each.kind == "boundary" and not each.get("caller")]
    root = boundaries[0]["frame"] if boundaries else ""
    names = dict.fromkeys(name for each in boundaries for name in each["next"] if name != START)
    own = [each for each in events if each.get("frame") == root]
    ends = {START, END, *names}
    taken = dict.fromkeys(
        (a, b) for each in own for a, b in each.get("edges", ()) if {a, b} <= ends
    )
    nodes = [Node(START, START, kind="start"), *(Node(name, name) for name in names)]
    topology = Topology((*nodes, Node(END, END, kind="end")), tuple(Edge(*each) for each in taken))
    keys = [key for each in own for key in (*each.get("wrote", ()), *each.get("edits", ()))]
    return {
        "path": "",
        "topology": asdict(topology),
        "keys": dict.fromkeys(keys, _UNKNOWN),
        "one_value": bool(keys) and all(key.startswith("__") for key in keys),
    }
