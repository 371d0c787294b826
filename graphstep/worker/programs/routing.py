"""The `Workspace` of an `OutsideProject`, in the app."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from graphstep.errors import NotFoundError, WorkerError
from graphstep.project.project import open_project
from graphstep.storage.database import Database
from graphstep.storage.kept_graphs import kept_graph_id
from graphstep.storage.runs import Runs
from graphstep.views import Breakpoint, RunView
from graphstep.worker.api import Freshness, Workspace
from graphstep.worker.client import Client, connect
from graphstep.worker.programs.attached import programs
from graphstep.worker.programs.origins import Origin, origin_of
from graphstep.worker.services import Call, Rules
from graphstep.worker.transport import Ended

_ARCHIVE = "graphstep.worker.programs.outside:Archive"
_KEPT_IDS = 1024


@dataclass
class _LoadedGraph:
    """A worker that has imported a graph, and the kept shapes which that graph stands for."""

    client: Client
    name: str
    graph_ids: set[str] = field(default_factory=set)


class OutsideWorkspace(Workspace):
    """Sends each call to the watched program that has its run or its graph.

    If none has, the call goes to the worker in which the user has had that graph loaded, or
    else to `reader`, a worker that has only the graph's shape and so can only show its runs.
    """

    def __init__(
        self, key: str, db: str | Path, database: Database, reader: Callable[[], Client]
    ) -> None:
        self._key = key
        self._db = db
        self._database = database
        self._reader = reader
        self._lock = threading.Lock()
        self._loaded: dict[str, _LoadedGraph] = {}
        self._kept_id = lru_cache(_KEPT_IDS)(partial(kept_graph_id, database))

    def close(self) -> None:
        with self._lock:
            while self._loaded:
                self._loaded.popitem()[1].client.close()

    def reload(self, *, force: bool = False) -> Freshness:
        """Take up saved changes in the graphs that were loaded by name. A program's are its own."""
        with self._lock:
            clients = {loaded.client for loaded in self._loaded.values()}
        each = [client.reload(force=force) for client in clients]
        problem = next((one.problem for one in each if one.problem), "")
        return Freshness(sum(one.revision for one in each), problem)

    def graph_id_of(self, run_id: str) -> str:
        """The id by which this workspace knows the graph of a run."""
        return self._kept_id(run_id)

    def origin(self, graph_id: str) -> Origin | None:
        return origin_of(self._database, self._key, graph_id)

    def load(self, graph_id: str, origin: Origin) -> None:
        """Import a graph from where its program had it. Only the user may ask for this."""
        client = connect(replace(open_project(origin.file), python=origin.python), self._db)
        try:
            client.graph(origin.name)
        except BaseException:
            client.close()
            raise
        self._stand_in(loaded := _LoadedGraph(client, origin.name), graph_id)
        if not loaded.graph_ids:  # Another tab was first.
            client.close()

    def set_breakpoints(self, run_id: str, points: Sequence[Breakpoint]) -> RunView:
        """Those of a program's own run hold for its graph's later invocations too."""
        view = super().set_breakpoints(run_id, points)
        if (card := Runs(self._database).card(run_id)).parent is None:
            programs.set_breakpoints(self._key, card.graph, view.breakpoints)
        return view

    def send(self, call: Call) -> Any:
        graph_id, run_id = self._subject(call)
        while graph_id and (process := programs.holder(self._key, graph_id, run_id)):
            try:
                return process.call(call)
            except Ended as ended:
                if ended.sent and not call.rules.repeatable:
                    raise WorkerError(
                        "The program ended before it could reply. Every completed step is kept."
                    ) from None
        loaded = self._loaded.get(graph_id)
        name, graph_ids = (loaded.name, tuple(loaded.graph_ids)) if loaded else ("", ())
        visit = {"project": self._key, "call": call, "name": name, "graph_ids": graph_ids}
        rules = Rules(repeatable=call.rules.repeatable)
        client = loaded.client if loaded else self._reader()
        result = client.deliver(Call("Archive.visit", visit, rules, _ARCHIVE))
        if loaded and isinstance(result, RunView):
            # A run that is started after the code was edited may be of a new shape.
            self._stand_in(loaded, result.card.graph)
        return result

    def _stand_in(self, loaded: _LoadedGraph, graph_id: str) -> None:
        with self._lock:
            if self._loaded.setdefault(graph_id, loaded) is loaded:
                loaded.graph_ids.add(graph_id)

    def _subject(self, call: Call) -> tuple[str, str]:
        """The ids of the graph and of the run that a call is about. Either may be empty."""
        given = call.arguments
        if run_id := given.get("run_id") or given.get("first"):
            try:
                return self.graph_id_of(run_id), run_id
            except NotFoundError:
                return "", run_id  # It can still be renamed and deleted.
        return given.get("graph_id") or next(iter(given.get("graph_ids", ())), ""), ""
