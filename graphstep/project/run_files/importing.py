"""Storing the runs of a run file. Nothing in the file is trusted, and none of it is run."""

from __future__ import annotations

import json
import re
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from langgraph.pregel import Pregel

from graphstep.analysis.inspector import Inspector
from graphstep.common.encoded import Encoded
from graphstep.compat.vetting import Vetter
from graphstep.engine.debugger import Debugger
from graphstep.engine.lifecycle import before_steps
from graphstep.engine.recorded import RECORDED, RecordedGraph, topology_of
from graphstep.engine.resources import digest
from graphstep.errors import GraphstepError, InputError, StorageError, UnavailableError
from graphstep.project.loader import Loader
from graphstep.project.run_files import run_file_schema as wellformed
from graphstep.project.run_files.records import DAMAGED, read_records
from graphstep.storage.checkpoint_rows import CheckpointRow, CheckpointRows, WriteRow, contents_of
from graphstep.storage.conversion import Converter, StockCheckpoint
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents
from graphstep.storage.journal import Event
from graphstep.storage.parts import PartWriter
from graphstep.storage.runs import TITLE_LIMIT, Runs, new_run_id
from graphstep.storage.store_log import log_write
from graphstep.storage.values.bundles import bundled, unbundled
from graphstep.storage.values.losses import Loss
from graphstep.storage.values.nodes import Frozen, unpack
from graphstep.storage.values.rewriting import LARGEST_VALUE, Rewriter
from graphstep.views import RunCard

# A shape names its reducers, which are called to show a state between parallel tasks.
_HARMLESS_REDUCER = re.compile(r"_operator:(add|or_)|deepagents[\w.]*:_\w+_reducer")
_MALFORMED = (
    *(ValueError, TypeError, LookupError, AttributeError),
    *(AssertionError, RecursionError, OverflowError),
)
_IMPORTING = "importing"
_BATCH_ROWS, _BATCH_BYTES = 500, 1_000_000
_MOST_NOTICES = 20
_YEAR_3000 = 32_503_680_000


def import_into(loader: Loader, content: bytes) -> RunCard:
    """Store a file's runs in a project. A file must not choose what is imported."""
    with ExitStack() as held:

        def listed_graph(graph_id: str) -> Pregel[Any] | None:
            if any(card.id == graph_id for card in loader.project.cards):
                with suppress(GraphstepError):
                    held.enter_context((loaded := loader.load(graph_id)).resources)
                    return loaded.graph
            return None

        return import_run(loader.database, loader.project.key, content, listed_graph)


def import_run(
    database: Database,
    project: str,
    content: bytes,
    find_graph: Callable[[str], Pregel[Any] | None],
) -> RunCard:
    """All of it or nothing. Its runs get new ids, and a long-term store of their own.

    They are stored a little at a time, so that other runs can go on meanwhile, and are listed
    under the project only once they are whole.
    """
    try:
        records = read_records(content)
        _, text, wanted = next(records)
        shape = _harmless(json.loads(text))
        wellformed.check_graph(shape)
        name, graph = shape["graph"], find_graph(shape["graph"])
        recorded = {node.name for node in topology_of(shape).nodes if node.parent is None}
        if graph is None or not any(node in graph.nodes for node in recorded - {"__start__"}):
            name, graph = f"{RECORDED}:{digest(text)}", RecordedGraph(shape)
        with _hidden_project(database) as hidden:
            with Debugger(graph, database, name=name, project=hidden) as debugger:
                ids = _Importer(debugger).store(records)
            runs = Runs(database)
            with database.transaction():
                if isinstance(graph, RecordedGraph):
                    Documents(database).put(RECORDED, name, json.dumps(shape))
                runs.rename_project(hidden, project)
                return runs.card(ids[wanted])
    except (*_MALFORMED, StopIteration, GraphstepError) as error:
        if isinstance(error, InputError | UnavailableError):
            raise
        raise InputError(DAMAGED) from error


@contextmanager
def _hidden_project(database: Database) -> Iterator[str]:
    """Whatever is still under it at the end goes, and so does what a killed import left."""
    runs = Runs(database)
    for left in runs.projects_between(f"{_IMPORTING}0", f"{_IMPORTING}g"):
        if database.claim(left):
            try:
                runs.delete_project(left)
            finally:
                database.give_up(left)
    database.claim(name := f"{_IMPORTING}{new_run_id()}")
    try:
        yield name
    except BaseException:
        with suppress(StorageError):
            runs.delete_project(name)
        raise
    finally:
        database.give_up(name)


@dataclass
class _Rows:
    """What is read of one run and not yet stored. Each table takes its rows at once."""

    values: list[tuple[Frozen, int]] = field(default_factory=list)
    checkpoints: list[CheckpointRow] = field(default_factory=list)
    writes: list[WriteRow] = field(default_factory=list)
    events: list[tuple[Event, Frozen | None]] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)


class _Importer:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._resources = debugger.resources
        self._database = database = debugger.resources.database
        self._vetter = Vetter()
        self._limit = database.largest_value or LARGEST_VALUE
        self._parts: dict[bytes, bytes] = {}
        self._rewriter = Rewriter(self._find_parts, None, self._limit)
        self._writers: dict[str, PartWriter] = {}
        self._converters: dict[str, Converter] = {}
        self._waiting: list[Callable[[], object]] = []
        self._rows: defaultdict[str, _Rows] = defaultdict(_Rows)
        self._waiting_records = self._waiting_bytes = 0
        self._ids: dict[str, str] = {}
        self._deleted: list[str] = []
        self._notices: list[str] = []
        self._texts: defaultdict[str, set[str]] = defaultdict(set)
        self._old_versions: list[int] = [0]
        self._new_versions: list[int] = [0]

    def store(self, records: Iterator[list[Any]]) -> dict[str, str]:
        """The new id of each run."""
        while (record := next(records)) != ["end"]:
            self._take(*record)
            self._waiting_records += 1
            self._waiting_bytes += sum(
                len(each) for each in record if isinstance(each, bytes | str)
            )
            if self._waiting_records > _BATCH_ROWS or self._waiting_bytes > _BATCH_BYTES:
                self._flush()
        self._flush()
        for run_id in self._ids.values():
            self._check(run_id)
        for run_id in self._deleted:
            self._resources.runs.delete(run_id)
        return self._ids

    def _take(self, table: str, owner: Any, *row: Any) -> None:
        match table:
            case "graphstep_parts":
                (self._parts[owner],) = row
            case "run":
                self._add_run(owner, *row)
            case "graphstep_store":
                self._add_item(self._ids[owner], *row)
            case "graphstep_events":
                self._add_event(self._ids[owner], *row)
            case "graphstep_texts":
                self._add_text(self._ids[owner], *row)
            case "graphstep_checkpoints":
                self._add_checkpoint(self._ids[owner], *row)
            case "graphstep_writes":
                self._add_write(self._ids[owner], *row)
            case "checkpoint":
                self._add_stock_checkpoint(self._ids[owner], *row)
            case "inexact":
                self._notices = [Loss(kind, why).sentence(key) for key, kind, why in row[0]]
            case _:
                raise ValueError("an unknown record")

    def _flush(self) -> None:
        journal = self._resources.journal
        with self._database.transaction():
            for run_id, rows in self._rows.items():
                self._writers[run_id].write(rows.values)
                CheckpointRows(self._database, run_id).add(rows.checkpoints)
                CheckpointRows(self._database, run_id).add_writes(rows.writes)
                journal.append(rows.events)
                journal.add_texts(run_id, rows.texts)
            for work in self._waiting:
                work()
        self._rows.clear()
        self._waiting, self._waiting_records, self._waiting_bytes = [], 0, 0

    def _find_parts(self, names: Collection[bytes]) -> dict[bytes, bytes]:
        return {name: self._parts[name] for name in names if name in self._parts}

    def _keep(self, run_id: str, value: Frozen, seq: int) -> None:
        wellformed.check_place(seq)
        self._rows[run_id].values.append((value, seq))

    def _add_run(
        self,
        run_id: str,
        title: str,
        created: float,
        parent: str | None,
        seq: int | None,
        deleted: int,
    ) -> None:
        # The first has no parent, and each other's comes before it, so there is no cycle.
        source = self._ids[parent or ""] if self._ids else None
        if run_id in self._ids or not 0 <= created < _YEAR_3000:
            raise ValueError("a run twice, or of no time")
        self._ids[run_id] = new_id = new_run_id()
        resources, title = self._resources, str(title)[:TITLE_LIMIT]
        card = RunCard(
            new_id,
            resources.project,
            resources.name,
            title,
            "paused",
            0,
            float(created),
            0,
            0,
            source,
        )
        resources.runs.add(card, int(seq or 0) if source else None)
        self._writers[new_id] = PartWriter(self._database, new_id)
        if deleted:
            self._deleted.append(new_id)

    def _add_checkpoint(
        self, run_id: str, namespace: str, id: str, parent: str | None, seq: int, node: bytes
    ) -> None:
        _check_older(parent, id)
        given = Frozen(node, source=self._find_parts)
        self._rewriter.rewrite(unpack(node, lambda _, data: data))  # This checks its size.
        contents = contents_of(given)
        wellformed.check_metadata(contents.metadata)
        wellformed.check_checkpoint(contents.checkpoint | {"channel_values": contents.values})
        wellformed.check_links(contents.links)
        values = {
            key: self._rewriter.rewrite(each.node)[0] for key, each in contents.values.items()
        }
        row = CheckpointRow(namespace, id, parent, seq, contents._replace(values=values).frozen())
        self._keep(run_id, row.value, seq)
        self._rows[run_id].checkpoints.append(row)

    def _add_write(self, run_id: str, *fields: Any) -> None:
        wellformed.check_write(fields[:-1])
        row = WriteRow._make([*fields[:-1], self._rewriter.rewrite(fields[-1])[0]])
        self._keep(run_id, row.value, row.seq)
        self._rows[run_id].writes.append(row)

    def _add_stock_checkpoint(self, run_id: str, *row: Any) -> None:
        """Format 1 has these, after the events of their run."""
        namespace, checkpoint_id, parent, kind, content, metadata, writes = row
        _check_older(parent, checkpoint_id)
        vet, metadata = self._vetter.vet, json.loads(metadata)
        wellformed.check_metadata(metadata)
        content = vet(Encoded(kind, content), wellformed.check_checkpoint)
        writes = [(task, path, key, vet(Encoded(*value))) for task, path, key, *value in writes]
        if run_id not in self._converters:
            self._flush()
            events = self._resources.journal.events(run_id)
            self._converters = {run_id: Converter(self._database, run_id, events)}
        stock = StockCheckpoint(namespace, checkpoint_id, parent, content, metadata, writes)
        self._waiting.append(partial(self._converters[run_id].store, stock))

    def _add_event(self, run_id: str, seq: int, kind: Any, data: str, *stored: Any) -> None:
        value = None if stored[0] is None else self._value(Encoded(*stored))
        event = Event(run_id, seq, kind, self._event(kind, json.loads(data)))
        self._keep(run_id, value or Frozen(b""), seq)
        self._rows[run_id].events.append((event, value))

    def _add_text(self, run_id: str, name: str, text: str) -> None:
        wellformed.check_text(text)
        self._texts[run_id].add(name)
        self._rows[run_id].texts.setdefault(name, text)

    def _add_item(self, run_id: str, version: int, data: str, *stored: Any) -> None:
        value = self._value(Encoded(*stored))
        wellformed.check_item(data, self._resources.codec.loads_typed(value))
        self._old_versions.append(int(version))
        self._new_versions.append(log_write(self._database, run_id, data, bundled(value)))

    def _value(self, stored: Encoded) -> Frozen:
        if stored.type == "node":
            return self._rewriter.rewrite(stored.data)[0]
        if stored.type == "bundle":
            value = unbundled(stored)
            return Rewriter(value.reader(), None, self._limit).rewrite(value.node)[0]
        return unbundled(self._vetter.vet(stored))

    def _event(self, kind: str, data: dict[str, Any]) -> dict[str, Any]:
        first = next(iter(self._ids.values()))
        match kind:
            case "settings":
                return {"own_store": True, "thread": str(data.get("thread", next(iter(self._ids))))}
            case "shape":
                return _harmless(data)
            case "snapshot":
                return data | {"store": self._version(data["store"])}
            case "fork":
                store = [(self._ids.get(who, first), self._version(n)) for who, n in data["store"]]
                return data | {"store": store, "through": self._ids.get(data.get("through", ""))}
        return data

    def _version(self, old: int) -> int:
        return self._new_versions[bisect_right(self._old_versions, old) - 1]

    def _check(self, run_id: str) -> None:
        """Look at the run as a screen would too, so that a broken one is refused now."""
        journal, viewer = self._resources.journal, self._resources.viewer.codec
        line = self._resources.runs.lineage(run_id)
        texts = {name for member, _ in line for name in self._texts[member]}
        for event in journal.events(run_id):
            value = viewer.loads_typed(journal.value(event)) if event.has_value else None
            wellformed.check_event(event, value, texts)
        run = self._debugger.open(run_id)
        history = run.reader.history
        wellformed.check_order(history.events)
        inspector = Inspector(run)
        run.view(), inspector.timeline(), inspector.state(0), inspector.state()
        run.add_notices(self._notices[:_MOST_NOTICES])
        if history.status != "stopped":
            before_steps(self._resources.database, len(history.completed))
        self._resources.runs.progress(run.id, history.status, len(history.completed), time.time())


def _check_older(parent: str | None, checkpoint_id: str) -> None:
    if (parent or "") >= checkpoint_id:
        raise ValueError("a checkpoint older than its parent")


def _harmless(shape: dict[str, Any]) -> dict[str, Any]:
    for key in shape["keys"].values():
        if key["function"] is not None and not _HARMLESS_REDUCER.fullmatch(key["function"]):
            key["function"] = ""
    return shape
