"""Storing the runs of a run file. Nothing in the file is trusted, and none of it is run."""

from __future__ import annotations

import json
import re
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from langgraph.pregel import Pregel

from graphstep.analysis.inspector import Inspector
from graphstep.compat.vetting import Vetter
from graphstep.engine.debugger import Debugger
from graphstep.engine.recorded import RecordedGraph, topology_of
from graphstep.engine.resources import digest
from graphstep.errors import GraphstepError, InputError, UnavailableError
from graphstep.project.run_files import run_file_schema as wellformed
from graphstep.project.run_files.exporting import COLUMNS, RECORDED
from graphstep.project.run_files.records import DAMAGED, read_records
from graphstep.storage.checkpoints import Packed
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents
from graphstep.storage.journal import Encoded
from graphstep.storage.runs import TITLE_LIMIT, Runs, new_run_id
from graphstep.storage.store_log import store_version
from graphstep.views import RunCard

# A shape names its reducers, which are called to show a state between parallel tasks.
_HARMLESS_REDUCER = re.compile(r"_operator:(add|or_)|deepagents[\w.]*:_\w+_reducer")
_MALFORMED = (
    *(ValueError, TypeError, LookupError, AttributeError),
    *(AssertionError, RecursionError, OverflowError),
)
_YEAR_3000 = 32_503_680_000


def import_run(
    database: Database,
    project: str,
    content: bytes,
    find_graph: Callable[[str], Pregel[Any] | None],
) -> RunCard:
    """All of it or nothing. Its runs get new ids, and a long-term store of their own."""
    try:
        records = read_records(content)
        _, text, wanted = next(records)
        shape = _harmless(json.loads(text))
        wellformed.check_graph(shape)
        name, graph = shape["graph"], find_graph(shape["graph"])
        recorded = {node.name for node in topology_of(shape).nodes if node.parent is None}
        if graph is None or not any(node in graph.nodes for node in recorded - {"__start__"}):
            name, graph = f"{RECORDED}:{digest(text)}", RecordedGraph(shape)
        debugger = Debugger(graph, database, name=name, project=project)
        with debugger, database.transaction(alone=True):
            if isinstance(graph, RecordedGraph):
                Documents(database).put(RECORDED, name, json.dumps(shape))
            ids = _Importer(debugger).store(records)
            return Runs(database).card(ids[wanted])
    except (*_MALFORMED, StopIteration, GraphstepError) as error:
        if isinstance(error, InputError | UnavailableError):
            raise
        raise InputError(DAMAGED) from error


class _Importer:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        self._resources = debugger.resources
        self._vetter = Vetter()
        self._ids: dict[str, str] = {}
        self._deleted: list[str] = []
        self._texts: defaultdict[str, set[str]] = defaultdict(set)
        self._old_versions: list[int] = [0]
        self._new_versions: list[int] = [0]

    def store(self, records: Iterator[list[Any]]) -> dict[str, str]:
        """The new id of each run."""
        while (record := next(records)) != ["end"]:
            table, run_id, *row = record
            if table == "run":
                self._add_run(run_id, *row)
            elif table == "checkpoint":
                self._add_checkpoint(self._ids[run_id], row)
            else:
                self._add_row(
                    table, dict(zip(COLUMNS[table], [self._ids[run_id], *row], strict=True))
                )
        for run_id in self._ids.values():
            self._check(run_id)
        for run_id in self._deleted:
            self._resources.runs.delete(run_id)
        return self._ids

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
        if deleted:
            self._deleted.append(new_id)

    def _add_checkpoint(self, run_id: str, row: list[Any]) -> None:
        namespace, checkpoint_id, parent, kind, content, metadata, writes = row
        if (parent or "") >= checkpoint_id:
            raise ValueError("a checkpoint older than its parent")
        vet, metadata = self._vetter.vet, json.loads(metadata)
        wellformed.check_metadata(metadata)
        content = vet(Encoded(kind, content), wellformed.check_checkpoint)
        self._resources.saver.of_run(run_id).unpack(
            Packed(namespace, checkpoint_id, parent, content, metadata),
            [(task, path, key, vet(Encoded(*value))) for task, path, key, *value in writes],
        )

    def _add_row(self, table: str, fields: dict[str, Any]) -> None:
        if fields.get("type") is not None:
            value = Encoded(fields["type"], fields["value"])
            fields["type"], fields["value"] = self._vetter.vet(value)
        if table == "graphstep_events":
            fields["data"] = json.dumps(self._event(fields["kind"], json.loads(fields["data"])))
        elif table == "graphstep_texts":
            wellformed.check_text(fields["text"])
            self._texts[fields["run_id"]].add(fields["digest"])
        else:
            item = self._resources.codec.loads_typed((fields["type"], fields["value"]))
            wellformed.check_item(fields["data"], item)
        old_version = fields.pop("id", None)
        database, marks = self._resources.database, ", ".join("?" * len(fields))
        database.change(
            f"INSERT INTO {table} ({', '.join(fields)}) VALUES ({marks})", [*fields.values()]
        )
        if table == "graphstep_store":
            self._old_versions.append(int(old_version))
            self._new_versions.append(store_version(database))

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
        for event in self._resources.journal.events(run_id):
            wellformed.check_event(event, self._resources.value(event), self._texts[run_id])
        run = self._debugger.open(run_id)
        history = run.driver.history
        wellformed.check_order(history.events)
        inspector = Inspector(run)
        run.view(), inspector.timeline(), inspector.state(0), inspector.state()
        self._resources.runs.progress(run.id, history.status, len(history.completed), time.time())


def _harmless(shape: dict[str, Any]) -> dict[str, Any]:
    for key in shape["keys"].values():
        if key["function"] is not None and not _HARMLESS_REDUCER.fullmatch(key["function"]):
            key["function"] = ""
    return shape
