"""The worker's side of `Travel`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from langgraph.store.base import BaseStore

from graphstep.analysis import comparison, search, views
from graphstep.analysis import edit_preview as edits
from graphstep.analysis import fork_tree as family
from graphstep.analysis import store_view as memories
from graphstep.analysis.inspector import Inspector
from graphstep.compat.graphs import AnyGraph
from graphstep.engine.playground.forking import CallSite
from graphstep.engine.recorded import RecordedGraph
from graphstep.engine.run import Run
from graphstep.engine.snapshot import snapshot_id
from graphstep.engine.titles import fork_title
from graphstep.errors import GraphstepError, InputError
from graphstep.project.regression.exporting import run_test
from graphstep.project.run_files.exporting import export_run
from graphstep.project.run_files.importing import import_run
from graphstep.project.run_files.records import RUN_FILE_SUFFIX
from graphstep.project.step_test import step_test
from graphstep.views import Example, Json, ModelCall, Page, RunCard, RunView
from graphstep.worker.host import Host


class TravelService:
    def __init__(self, host: Host) -> None:
        self._host = host

    def input_of(self, run_id: str) -> Example:
        with self._inspecting(run_id) as inspector:
            return inspector.given()

    def editable(self, run_id: str, key: str, at: int, level: int | None = None) -> views.Editable:
        with self._inspecting(run_id) as inspector:
            return edits.editable(inspector, key, at, level)

    def preview(self, run_id: str, edit: views.Edit) -> views.Preview:
        with self._host.using(run_id) as run:
            snapshot = _snapshot(run, edit.at)
            return edits.preview(run.edit(snapshot, edit.set, unset=edit.unset, level=edit.level))

    def fork(
        self,
        run_id: str,
        edit: views.Edit,
        *,
        route: bool = False,
        replay: bool = True,
        run_tools: bool | tuple[str, ...] = False,
    ) -> RunView:
        with self._host.using(run_id) as run:
            fork = run.fork(
                _snapshot(run, edit.at),
                edit.set,
                unset=edit.unset,
                level=edit.level,
                route=route,
                replay=replay,
                run_tools=run_tools,
            )
            return self._host.adopt(fork)

    def write_as(
        self,
        run_id: str,
        node: str,
        output: Json,
        at: int,
        *,
        replay: bool = True,
        run_tools: bool | tuple[str, ...] = False,
    ) -> RunView:
        with self._host.using(run_id) as run:
            snapshot = _snapshot(run, at)
            fork = run.write_as(node, output, snapshot, replay=replay, run_tools=run_tools)
            return self._host.adopt(fork)

    def held_model_call(self, run_id: str) -> ModelCall | None:
        with self._inspecting(run_id) as inspector:
            return inspector.held_model_call()

    def fork_at_model(self, run_id: str, number: int) -> RunView:
        with self._host.using(run_id) as run:
            site = CallSite(run, number)
            card = self._host.adopt(site.fork()).card
        fork_id = card.id
        self._host.rename(fork_id, fork_title(card.title, f"reply at call {number}"))
        with self._host.using(fork_id) as fork:
            site.reach(fork)
        return self._host.run(fork_id)

    def family(self, run_id: str) -> tuple[views.Branch, ...]:
        return family.family(self._host.database, run_id)

    def key_history(
        self,
        run_id: str,
        key: str,
        at: int | None = None,
        level: int | None = None,
        page: int = 0,
        frame: str | None = None,
    ) -> views.KeyHistory:
        with self._inspecting(run_id) as inspector:
            return search.key_history(inspector, key, at, level, page, frame)

    def search(self, run_id: str, text: str) -> tuple[views.Hit, ...]:
        with self._inspecting(run_id) as inspector:
            return search.search(inspector, text)

    def compare(self, first: str, second: str) -> views.Comparison:
        with self._inspecting(first) as one, self._inspecting(second) as other:
            return comparison.compare(one, other)

    def compare_states(
        self, first: str, second: str, at: tuple[int, int], page: int | None = None
    ) -> views.StatePair:
        with self._inspecting(first) as one, self._inspecting(second) as other:
            return comparison.compare_states(one, other, at, page)

    def memories(
        self, run_id: str | None, at: int | None = None, text: str = "", page: int = 0
    ) -> views.Memories:
        with self._store(run_id, at) as (store, owner):
            return memories.memories(store, owner, text, page)

    def memory(
        self,
        run_id: str | None,
        at: int | None,
        namespace: tuple[str, ...],
        key: str,
        page: int = 0,
    ) -> Page:
        with self._store(run_id, at) as (store, _):
            return memories.memory(store, tuple(namespace), key, page)

    def remember(
        self, run_id: str | None, namespace: tuple[str, ...], key: str, value: Json
    ) -> None:
        with self._store(run_id, None) as (store, _):
            memories.remember(store, tuple(namespace), key, value)

    def export_run(self, run_id: str) -> views.File:
        with self._host.using(run_id) as run:
            resources = run.reader.resources
            name = re.sub(r"\W+", "-", f"{resources.name[:40]}-{run_id[:6]}")
            return views.File(name + RUN_FILE_SUFFIX, export_run(resources, run_id))

    def import_run(self, content: bytes) -> RunCard:
        return import_run(self._host.database, self._host.project.key, content, self._own_graph)

    def export_test(self, run_id: str, step: int) -> views.File:
        where = self._host.where_to_load(run_id)
        with self._inspecting(run_id) as inspector:
            if isinstance(inspector.resources.graph, RecordedGraph):
                raise InputError("Load this run's graph first: a test is written from its code.")
            return step_test(inspector, step, where)

    def export_run_test(self, run_id: str) -> views.File:
        where = self._host.where_to_load(run_id)
        with self._host.using(run_id) as run:
            return run_test(run, where)

    def _own_graph(self, graph_id: str) -> AnyGraph | None:
        """Only one that the project lists: a file must not choose what is imported."""
        if any(card.id == graph_id for card in self._host.project.cards):
            with suppress(GraphstepError):
                return self._host.compiled(graph_id)
        return None

    @contextmanager
    def _store(self, run_id: str | None, at: int | None) -> Iterator[tuple[BaseStore, views.Owner]]:
        if run_id is None:
            yield self._host.loader.store, "project"
            return
        with self._host.using(run_id) as run:
            inspector = Inspector(run)
            store = run.reader.store if at is None else inspector.store_at(inspector.snapshot(at))
            yield store, "run" if run.reader.store.owner == run_id else "project"

    @contextmanager
    def _inspecting(self, run_id: str) -> Iterator[Inspector]:
        with self._host.using(run_id) as run:
            yield Inspector(run)


def _snapshot(run: Run, at: int) -> str:
    return snapshot_id(Inspector(run).snapshot(at))
