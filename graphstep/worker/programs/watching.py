"""A `Watcher` that the app can work on: the worker inside a user's own program."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphstep.compat.agents import remember_agents, stop_remembering_agents
from graphstep.engine.debugger import Debugger
from graphstep.engine.origin import this_program
from graphstep.engine.watching.watcher import Watcher
from graphstep.errors import NotFoundError
from graphstep.storage.kept_graphs import kept_graph_id
from graphstep.storage.runs import Runs
from graphstep.worker.programs.api import Activity, Claim, Pausing, Program
from graphstep.worker.programs.link import Link, say
from graphstep.worker.programs.meeting import Greeting
from graphstep.worker.programs.origins import note_origin
from graphstep.worker.services import Call

if TYPE_CHECKING:
    from graphstep.worker.programs.program_host import ProgramHost

_KEPT_GRAPHS = 64
_COUNTED_RUNS = 1000
_LOOK_SECONDS = 0.2


class Watching(Watcher):
    """Records as any watcher does, and notes where each graph could be loaded from.

    With `attach`, each process connects to the app at its first invocation. It then pauses only
    where the app says, and only for as long as the app is there to let it go on.
    """

    def __init__(self, db: str | Path, greeting: Greeting, *, attach: bool, **options: Any) -> None:
        super().__init__(db, **options)
        self.link: Link | None = None
        self._db = db
        self._greeting = replace(greeting, project=self.project)
        remember_agents()
        self._closing.callback(stop_remembering_agents)
        self._forget_process()
        self.on_run.append(self._note_run)
        if attach:
            self.before_first = self.attach
        if hasattr(os, "register_at_fork"):
            forget = weakref.WeakMethod(self._forget_process)
            os.register_at_fork(after_in_child=lambda: (method := forget()) and method())

    def _forget_process(self) -> None:
        """Begin afresh. A forked process has neither its parent's threads nor its runs."""
        if self.link:
            self.link.close()
            self.link = None
            self.release()
        self._lock = threading.RLock()
        self._host: ProgramHost | None = None
        self._graphs: dict[str, Debugger] = {}
        """The debugger of each graph's latest run, by its kept shape, the longest unused first."""
        self._turns: Counter[str] = Counter()
        self._pausing = Pausing()
        self._is_announcing = False

    def attach(self) -> None:
        """Connect this process to the app, unless it has done so."""
        if self.link is None:
            greeting = replace(self._greeting, command=this_program())
            self.link = Link(self._db, greeting, self._answer, self._lose_app)
            self.link.open()

    def close(self) -> None:
        if self.link:
            self.link.close()
        super().close()

    def link_to(self, run_id: str) -> str | None:
        """The address of a run in the app, while this process is attached to one."""
        app = self.link and self.link.app
        return app.link("debugger", run=run_id) if app else None

    def turns(self) -> dict[str, int]:
        """How many invocations each recent run has had in this process, the latest run last."""
        with self._lock:
            return dict(self._turns)

    # The calls of `Program`

    def set_pausing(self, pausing: Pausing) -> None:
        with self._lock:
            for graph in self._pausing.by_graph.keys() | pausing.by_graph.keys():
                self.set_breakpoints(pausing.by_graph.get(graph, ()), graph)
            self.set_breakpoints(pausing.everywhere)
            self.pause, self._pausing = pausing.at_start, pausing
            self.is_attended = True
            if not self._is_announcing:
                self._is_announcing = True
                threading.Thread(target=self._announce_pauses, daemon=True).start()

    def claim(self, graph_id: str, run_id: str) -> Claim:
        if run_id and self.is_live(run_id):
            return Claim.IS_INVOKING
        if run_id and (self._holds(run_id) or (self._host and self._host.has_open(run_id))):
            return Claim.HAS_RUN
        return Claim.NONE if self._debugger_for(graph_id) is None else Claim.HAS_GRAPH

    def activity(self, run_id: str) -> Activity:
        cards = []
        for each in self.waiting():
            with suppress(NotFoundError):  # Its first step is not stored yet.
                cards.append(Runs(self.database).card(each))
        return Activity(tuple(cards), self._turns[run_id], len(self._graphs))

    # Behind the calls

    def _answer(self, call: Call) -> object:
        if call.name.startswith(f"{Program.__name__}."):
            return getattr(self, call.method)(**call.arguments)
        # Only a program that is looked at pays for these imports.
        from graphstep.worker.programs.program_host import ProgramHost

        with self._lock:
            host = self._host = self._host or ProgramHost(self, self._debugger_for)
        return host.answer(call)

    def _lose_app(self) -> None:
        with self._lock:
            host, self._pausing = self._host, Pausing()
            self.release()
        if host:
            host.close()

    def _holds(self, run_id: str) -> bool:
        with suppress(NotFoundError):
            return bool(self.debugger_of(run_id))
        return False

    def _debugger_for(self, graph_id: str) -> Debugger | None:
        if graph_id not in self._graphs:
            # A paused run may be asked for a moment before `_note_run` hears of it.
            for run_id in self.waiting():
                self._note_graph(run_id)
        return self._graphs.get(graph_id)

    def _note_run(self, run_id: str, _name: str) -> None:
        with self._lock:
            self._turns[run_id] = self._turns.pop(run_id, 0) + 1
            if len(self._turns) > _COUNTED_RUNS:
                del self._turns[next(iter(self._turns))]
        self._note_graph(run_id)

    def _note_graph(self, run_id: str) -> None:
        with suppress(NotFoundError):
            debugger = self.debugger_of(run_id)
            if not (graph_id := kept_graph_id(self.database, run_id)):
                return
            with self._lock:
                is_new = self._graphs.pop(graph_id, None) is None
                self._graphs[graph_id] = debugger
                if len(self._graphs) > _KEPT_GRAPHS:
                    del self._graphs[next(iter(self._graphs))]
            if is_new:
                resources = debugger.resources
                note_origin(self.database, self.project, graph_id, resources.graph, resources.name)

    def _announce_pauses(self) -> None:
        """Say once of each invocation that it waits, for as long as the app is there."""
        told: set[str] = set()
        while True:
            with self._lock:
                if not self.is_attended:
                    self._is_announcing = False
                    return
            told = set(filter(self.is_live, told))
            for card in self.activity("").waiting:
                if card.id not in told and (link := self.link_to(card.id)):
                    told.add(card.id)
                    say(f"`{card.graph}` is paused. Go on with it at {link}")
            time.sleep(_LOOK_SECONDS)
