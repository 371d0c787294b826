"""What goes into a run file: a run with its forks, as data that can be opened anywhere."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from graphstep.engine.notes import notes_of
from graphstep.engine.recorded import RecordedGraph
from graphstep.engine.resources import Resources
from graphstep.project.loader import Loaded
from graphstep.project.run_files.records import write_records
from graphstep.storage.documents import Documents
from graphstep.views import GraphCard

if TYPE_CHECKING:
    from graphstep.project.loader import Loader

RECORDED = "recorded"
"""The scheme, and the kind of document, of a graph that is known only by its shape."""

# The columns of each table: the run's id, the key, and the rest.
COLUMNS = {
    "graphstep_store": ("owner", "id", "data", "type", "value"),
    "graphstep_events": ("run_id", "seq", "kind", "data", "type", "value"),
    "graphstep_texts": ("run_id", "digest", "text"),
}
_BATCH = 100


def export_run(resources: Resources, run_id: str, members: list[str] | None = None) -> bytes:
    """`members` are the runs to take, each after its parent. By default, the whole family."""
    family = resources.runs.family(run_id)
    for member, *_, deleted in reversed(family):
        if deleted:  # An earlier version only hid it.
            with resources.database.transaction():
                resources.runs.purge(member)
    members = members or [member for member, *_ in family]
    return write_records(_records(resources, run_id, members))


def load_recorded(loader: Loader, graph_id: str, settings: object) -> Loaded:
    shape = json.loads(Documents(loader.database).get(RECORDED, graph_id))
    summary = "This project does not have the graph of this run, so it shows but cannot go on."
    return Loaded(GraphCard(graph_id, shape["graph"], summary), RecordedGraph(shape))


def _records(resources: Resources, run_id: str, members: list[str]) -> Iterator[list[Any]]:
    database, graph = resources.database, resources.graph
    shape = graph.shape if isinstance(graph, RecordedGraph) else resources.shape("", graph)
    yield ["graph", json.dumps({"graph": resources.name, **shape}), run_id]
    # Events first: whatever they refer to is then there, even while the run goes on.
    events = {member: resources.journal.last_seq(member) for member in members}
    for member in members:
        query = (
            "SELECT title, created, parent, parent_seq, deleted FROM graphstep_runs WHERE id = ?"
        )
        yield ["run", member, *database.rows(query, [member])[0]]
    yield from sorted(_store_rows(resources, members), key=lambda row: row[2])
    for member in members:
        for table in ("graphstep_events", "graphstep_texts"):
            for row in _rows(resources, table, member):
                if table != "graphstep_events" or row[0] <= events[member]:
                    yield [table, member, *row]
        saver = resources.saver.of_run(member)
        for place in saver.places():
            packed = saver.pack(*place)
            writes = [[*write, *value] for *write, value in saver.stored_writes(*place)]
            metadata = json.dumps(packed.metadata)
            yield ["checkpoint", member, *packed[:3], *packed.content, metadata, writes]
    yield ["end"]


def _store_rows(resources: Resources, members: list[str]) -> Iterator[list[Any]]:
    """Of the project's store, only the items that these runs used: the rest is not theirs."""
    used = {
        (tuple(namespace), key)
        for member in members
        for kind in ("entry", "step")
        for step in resources.journal.events(member, kind=kind)
        for namespace, key in notes_of(resources, step, "store")
    }
    owner = resources.store.owner or ""
    last = _last_seen(resources, members, owner)
    for row in _rows(resources, "graphstep_store", owner) if used else ():
        item = json.loads(row[1])
        if row[0] <= last and (tuple(item["namespace"]), item["key"]) in used:
            yield ["graphstep_store", members[0], *row]
    for member in members:
        yield from (
            ["graphstep_store", member, *row] for row in _rows(resources, "graphstep_store", member)
        )


def _last_seen(resources: Resources, members: list[str], owner: str) -> float:
    """The last write to the project's store that counts. Forks do not see what came later."""
    if not resources.runs.family(members[0])[0][3]:
        return math.inf
    forks = (fork for member in members for fork in resources.journal.events(member, kind="fork"))
    return max(
        (int(upto) for fork in forks for who, upto in fork["store"] if who == owner), default=0
    )


def _rows(resources: Resources, table: str, owner: str) -> Iterable[tuple[Any, ...]]:
    """A few at a time, so that neither memory nor the database is held for long."""
    column, key, *rest = COLUMNS[table]
    query = f"SELECT {', '.join([key, *rest])} FROM {table} WHERE {column} = ?"
    order = f" ORDER BY {key} LIMIT {_BATCH}"
    rows = resources.database.rows(query + order, [owner])
    while rows:
        yield from rows
        rows = resources.database.rows(f"{query} AND {key} > ?{order}", [owner, rows[-1][0]])
