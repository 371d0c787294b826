"""What goes into a run file: a run with its forks, as data that can be opened anywhere."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from graphstep.common.encoded import Encoded
from graphstep.engine.notes import notes_of
from graphstep.engine.recorded import RECORDED, RecordedGraph
from graphstep.engine.resources import Resources
from graphstep.engine.states import shown_name
from graphstep.project.loader import Loaded
from graphstep.project.run_files.records import write_records
from graphstep.storage.checkpoint_rows import CheckpointRows
from graphstep.storage.documents import Documents
from graphstep.storage.pruning import texts_used
from graphstep.storage.values.bundles import bundled, unbundled
from graphstep.storage.values.from_stock import stock_node
from graphstep.storage.values.nodes import Frozen, PartSource
from graphstep.storage.values.rewriting import LARGEST_VALUE, Rewriter
from graphstep.views import GraphCard

if TYPE_CHECKING:
    from graphstep.project.loader import Loader


# The columns of each table: the run's id, the key, and the rest.
COLUMNS = {
    "graphstep_store": ("owner", "id", "data", "type", "value"),
    "graphstep_events": ("run_id", "seq", "kind", "data", "type", "value"),
    "graphstep_texts": ("run_id", "digest", "text"),
}
_PLACES = {"model": "a model's reply", "end": "a question", "boundary": "an untracked key"}
_BATCH = 100


def export_run(resources: Resources, run_id: str, *, alone: bool = False) -> bytes:
    """A run with its whole family, or `alone` with just the past that it has from its ancestors."""
    runs = resources.runs
    runs.finish_deleting()
    family = {member: None for member, *_ in runs.family(run_id)}
    members = dict(runs.lineage(run_id)) if alone else family
    return write_records(_Exporter(resources, members).records(run_id))


def load_recorded(loader: Loader, graph_id: str, settings: object) -> Loaded:
    shape = json.loads(Documents(loader.database).get(RECORDED, graph_id))
    summary = "This project does not have the graph of this run, so it shows but cannot go on."
    return Loaded(GraphCard(graph_id, shape["graph"], summary), RecordedGraph(shape))


class _Exporter:
    """`members` are the runs to take, each after its parent, and for some the last event."""

    def __init__(self, resources: Resources, members: Mapping[str, int | None]) -> None:
        self._resources = resources
        self._members = members
        # Whatever these events refer to is there, even while the run goes on.
        self._last = {
            member: upto or resources.journal.last_seq(member) or 0
            for member, upto in members.items()
        }
        self._source: PartSource = lambda _: {}
        self._rewriter = Rewriter(lambda d: self._source(d), resources.codec.keeper, LARGEST_VALUE)
        self._written: set[bytes] = set()
        self._inexact: dict[tuple[str, ...], None] = {}

    def records(self, run_id: str) -> Iterator[list[Any]]:
        resources, graph = self._resources, self._resources.graph
        shape = graph.shape if isinstance(graph, RecordedGraph) else resources.shape("", graph)
        yield ["graph", json.dumps({"graph": resources.name, **shape}), run_id]
        query = (
            "SELECT title, created, parent, parent_seq, deleted FROM graphstep_runs WHERE id = ?"
        )
        for member, upto in self._members.items():
            title, created, parent, seq, deleted = resources.database.rows(query, [member])[0]
            hidden = deleted or upto is not None
            yield ["run", member, "" if hidden else title, created, parent, seq, int(hidden)]
        try:
            for *row, kind, data in sorted(_store_rows(resources, [*self._members]), key=_version):
                yield [*row, *bundled(self._rewritten(unbundled(Encoded(kind, data)), "the store"))]
            for member in self._members:
                yield from self._run(member)
        except ValueError as error:
            raise resources.database.damaged(f"a value of run {run_id}") from error
        yield ["inexact", run_id, list(self._inexact)]
        yield ["end"]

    def _run(self, member: str) -> Iterator[list[Any]]:
        database, last = self._resources.database, self._last[member]
        rows = CheckpointRows(database, member)
        for seq, kind, data, *stored in _rows(self._resources, "graphstep_events", member):
            if seq <= last and stored[0] is None:
                yield ["graphstep_events", member, seq, kind, data, None, None]
            elif seq <= last:
                value = Frozen(stock_node(Encoded(*stored)), source=rows.source)
                start = ["graphstep_events", member, seq, kind, data, "node"]
                yield from self._with_parts(start, self._rewritten(value, _PLACES.get(kind, kind)))
        cut = self._members[member] is not None
        used = texts_used(database, member, last) if cut else None
        for row in _rows(self._resources, "graphstep_texts", member):
            if used is None or row[0] in used:
                yield ["graphstep_texts", member, *row]
        for write in (each for each in rows.all_writes() if each.seq <= last):
            value = self._rewritten(write.value, write.channel)
            yield from self._with_parts(["graphstep_writes", member, *write[:-1]], value)
        for checkpoint in (each for each in rows.all() if each.seq <= last):
            contents = rows.contents(checkpoint)
            values = {key: self._rewritten(value, key) for key, value in contents.values.items()}
            value = contents._replace(values=values).frozen()
            yield from self._with_parts(["graphstep_checkpoints", member, *checkpoint[:-1]], value)

    def _rewritten(self, value: Frozen, key: str) -> Frozen:
        self._source = value.reader()
        rewritten, inexact = self._rewriter.rewrite(value.node)
        self._inexact.update(dict.fromkeys((shown_name(key), *loss) for loss in inexact))
        return rewritten

    def _with_parts(self, record: list[Any], value: Frozen) -> Iterator[list[Any]]:
        waiting = list(value.parts)
        while waiting:
            if (part := waiting.pop()).digest not in self._written:
                self._written.add(part.digest)
                waiting += part.children
                yield ["graphstep_parts", part.digest, part.data]
        yield [*record, value.node]


def _version(store_record: list[Any]) -> int:
    return int(store_record[2])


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
