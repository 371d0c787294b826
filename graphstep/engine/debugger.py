"""The debugger: starts and reopens the runs of one graph."""

from __future__ import annotations

import asyncio
import copy
import os
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self
from weakref import WeakValueDictionary

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from graphstep.compat.graphs import ROOT_KEY
from graphstep.engine.awaiting import awaitable
from graphstep.engine.breakpoints import Breakpoints
from graphstep.engine.driver import Driver
from graphstep.engine.forks.edit import CheckedEdit
from graphstep.engine.forks.fork import Fork
from graphstep.engine.history import History
from graphstep.engine.known_names import KnownNames
from graphstep.engine.origin import this_program
from graphstep.engine.recorded import graph_id_of, keep_graph
from graphstep.engine.resources import Resources
from graphstep.engine.run import Run
from graphstep.engine.settings import Settings, check_config
from graphstep.engine.titles import edit_title, fork_title, title_for
from graphstep.errors import InputError, NotFoundError, RunStateError
from graphstep.storage import events
from graphstep.storage.database import Database, default_path
from graphstep.storage.runs import TITLE_LIMIT, new_run_id
from graphstep.views import Breakpoint, RunCard

_UNWIND_SECONDS = 1.0


class Debugger:
    """Runs a compiled graph in this process, one task at a time, and stores every step.

    `db` is an SQLite file, by default the one in the user's data folder. Runs are listed
    under `project` and `name`, and all runs of a project share one long-term store. The
    graph's own checkpointer and store, if it has them, are never written to.
    """

    def __init__(
        self,
        graph: Pregel[Any, Any, Any, Any] | StateGraph[Any, Any, Any, Any],
        db: str | os.PathLike[str] | Database | None = None,
        *,
        name: str | None = None,
        project: str = "python",
    ) -> None:
        compiled = graph.compile() if isinstance(graph, StateGraph) else graph
        if not isinstance(compiled, Pregel):
            raise InputError(
                f"A {type(graph).__name__} is not a LangGraph graph. Give what `compile()`,"
                " `create_agent` or `@entrypoint` returns."
            )
        self._owns_database = not isinstance(db, Database)
        database = db if isinstance(db, Database) else Database(db or default_path())
        self.resources = Resources(compiled, database, name or compiled.get_name(), project)
        self.names = KnownNames(compiled)
        self.origin = this_program() if self._owns_database else ""
        self.event_loop: asyncio.AbstractEventLoop | None = None
        """The loop that the graph's clients belong to, if one does. Its runs are put on it."""
        self._open: WeakValueDictionary[str, Run] = WeakValueDictionary()
        self._unfinished: dict[str, Run] = {}
        """A finished run is in memory only for as long as the caller holds it."""
        self._given: dict[str, Settings] = {}
        """The settings that hold more than the database does, such as a secret."""
        self._lock = threading.RLock()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def start(
        self,
        input: Any,
        config: Mapping[str, Any] | None = None,
        context: Any = None,
        *,
        breakpoints: Sequence[Breakpoint] = (),
        title: str | None = None,
        run_id: str | None = None,
        own_store: bool = False,
    ) -> Run:
        """Begin a run, paused before its first node. A refused input stores nothing.

        With `own_store`, it shares no long-term memory with the project's other runs.
        """
        self.check_open()
        for point in breakpoints:
            self.names.check(point)
        resources, settings = self.resources, Settings(check_config(config), context)
        card = self.new_card(title or title_for(input, settings.secrets))
        card = replace(card, id=run_id or card.id)
        driver = Driver(resources, card.id, settings, History(), own_store=own_store)
        driver.monitor.event_loop = self.event_loop
        run = Run(self, driver, Breakpoints(breakpoints))
        recorder = driver.recorder()
        recorder.defer(lambda: resources.runs.add(card))
        first: events.Settings = {"own_store": own_store}
        shape = resources.shape("", resources.graph)
        first["graph"] = graph_id_of(card.graph, shape)
        recorder.defer(lambda: keep_graph(resources.database, card.graph, shape))
        recorder.defer(lambda: resources.runs.set_breakpoints(card.id, run.breakpoints))
        stored = settings.stored(resources.codec)
        recorder.add("settings", first, resources.codec.encode(stored)[0])
        run.take_input(input, recorder)
        if stored["config"].keys() != settings.config.keys() or Settings(**stored).needed:
            self._given[run.id] = settings
        return self._adopt(run)

    def open(
        self, run_id: str, *, config: Mapping[str, Any] | None = None, context: Any = None
    ) -> Run:
        """A stored run, where it was. None of its nodes runs until it is told to.

        `config` and `context` replace the stored ones, which lack secrets and live objects.
        """
        with self._lock:
            self.check_open()
            if (run := self._open.get(run_id)) is None:
                self.resources.runs.end_if_abandoned(self.resources.runs.card(run_id))
                breakpoints = Breakpoints(self.resources.runs.breakpoints(run_id))
                driver = Driver(self.resources, run_id, self._given.get(run_id))
                driver.monitor.event_loop = self.event_loop
                run = Run(self, driver, breakpoints)
                self._check_fits(run)
                self._adopt(run)
            if config is not None or context is not None or run.driver.settings.needed:
                self._given[run_id] = run.driver.settings
        if config is not None or context is not None:
            with run.driver.monitor:
                run.driver.settings.replace(config, context)
        return run

    def runs(self) -> tuple[RunCard, ...]:
        """The stored runs of this graph, most recently used first."""
        cards = self.resources.runs.cards(self.resources.project)
        return tuple(card for card in cards if card.graph == self.resources.name)

    def release(self, run_id: str) -> None:
        """Free a run's threads and memory. It goes on from the database when next opened.

        One that has finished or was stopped needs no release.
        """
        if self._let_go(run_id):
            self.resources.keep_latest(run_id)

    def _let_go(self, run_id: str) -> bool:
        with self._lock:
            run = self._open.pop(run_id, None)
            self._unfinished.pop(run_id, None)
            self._given.pop(run_id, None)
        if run:
            run.driver.release()
        return run is not None

    def delete(self, run_id: str) -> None:
        self._let_go(run_id)
        self.resources.runs.delete(run_id)

    def close(self) -> None:
        """Let go of every run. A paused run stays paused in the database."""
        with self._lock:
            runs, self._closed = list(self._open.values()), True
            for kept in (self._open, self._unfinished, self._given):
                kept.clear()
        for run in runs:
            run.driver.release()
            self.resources.keep_latest(run.id)
        deadline = time.monotonic() + _UNWIND_SECONDS
        for run in runs:
            if run.status != "stopped":
                run.wait_ended(max(0.0, deadline - time.monotonic()))
        if self._owns_database:
            self.resources.database.close()

    astart = awaitable(start)
    aclose = awaitable(close)

    # For runs

    def check_open(self) -> None:
        if self._closed:
            raise RunStateError("This debugger is closed. Open the run with a new one.")

    def fork(
        self,
        source: Run,
        edit: CheckedEdit,
        *,
        replay: bool,
        run_tools: bool | Collection[str] = False,
        route: bool = False,
        instead: str | None = None,
        what: str = "",
    ) -> Run:
        original = self.resources.runs.card(source.id)
        what = what or edit_title(edit.values, edit.unset, source.driver.settings.secrets)
        title = fork_title(original.title, what)
        card = replace(self.new_card(title, parent=edit.snapshot.run_id), origin=original.origin)
        history = Fork(
            edit, card, route=route, replay=replay, run_tools=run_tools, instead=instead
        ).store()
        seq = edit.snapshot.seq
        settings, context = source.driver.settings_at(seq), source.driver.context_at(seq)
        driver = Driver(self.resources, card.id, copy.copy(settings), history, context=context)
        driver.monitor.event_loop = source.driver.monitor.event_loop
        run = Run(self, driver, Breakpoints(source.breakpoints))
        self.resources.runs.set_breakpoints(card.id, run.breakpoints)
        if source.id in self._given:
            self._given[run.id] = driver.settings
        return self._adopt(run)

    def new_card(self, title: str, parent: str | None = None) -> RunCard:
        resources, now = self.resources, time.time()
        run_id, title = new_run_id(), title[:TITLE_LIMIT]
        card = RunCard(run_id, resources.project, resources.name, title, "paused", 0, now, now)
        return replace(card, parent=parent, origin=self.origin)

    def _adopt(self, run: Run) -> Run:
        with self._lock:
            self._open[run.id] = run
            run.driver.on_rest = partial(self._keep_if_unfinished, run.id)
            run.driver.on_rest()
        return run

    def _keep_if_unfinished(self, run_id: str) -> None:
        run = self._open.get(run_id)
        if run and run.driver.history.status not in ("finished", "stopped"):
            self._unfinished[run_id] = run
        else:
            self._unfinished.pop(run_id, None)

    def ignored_keys(self, input: object) -> list[str]:
        """The keys of an input that LangGraph drops without a word."""
        builder = getattr(self.resources.graph, "builder", None)
        if builder is None or not isinstance(input, dict):
            return []
        known = builder.schemas[builder.input_schema]
        return [] if ROOT_KEY in known else [str(key) for key in input if key not in known]

    def _check_fits(self, run: Run) -> None:
        """A run of another graph would silently come to an end under this one."""
        nodes = self.resources.graph.nodes
        first = run.driver.history.snapshots[0]["next"]
        if nodes and first and not any(name in nodes for name in first):
            card = self.resources.runs.card(run.id)
            if card.graph != self.resources.name:
                raise NotFoundError(f"Run {run.id} belongs to the graph `{card.graph}`.")
