"""The `Host` inside a watched program, whose runs and forks use the program's live objects."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from graphstep.compat.agents import stop_remembering_agents
from graphstep.engine.debugger import Debugger
from graphstep.engine.run import Run
from graphstep.engine.watching.watcher import Watcher
from graphstep.errors import NotFoundError, RunStateError
from graphstep.models.providers.environment import Environment
from graphstep.models.providers.running import RunModel
from graphstep.project.loader import Loaded
from graphstep.project.run_models import RunModels
from graphstep.project.settings import Settings
from graphstep.views import GraphCard, RunView
from graphstep.worker.api import Command
from graphstep.worker.programs.outside import OutsideHost, OutsideLoader, OutsideOpener
from graphstep.worker.progress import hear_tokens
from graphstep.worker.services import Call

_INVOKES_ANEW = {"answer": "interrupted", "retry": "failed", "follow_up": "finished"}
"""The commands that would invoke the graph anew, each with the status that it is for."""


class _ProgramOpener(OutsideOpener):
    """Takes a run from the watcher if that still has it, and else opens it on the live graph."""

    watcher: Watcher
    debugger_for: Callable[[str], Debugger | None]

    def reopen(self, resources: ExitStack, run_id: str) -> Run:
        try:
            debugger = self.watcher.debugger_of(run_id)
        except NotFoundError:
            return super().reopen(resources, run_id)
        resources.callback(debugger.release, run_id)
        return self._attach(resources, debugger.open(run_id), RunModel(None, Environment()))

    def _debugger(
        self, resources: ExitStack, graph_id: str, settings: Settings | None
    ) -> tuple[Loaded, Debugger]:
        loaded, debugger = super()._debugger(resources, graph_id, settings)
        if programs_own := self.debugger_for(graph_id):
            debugger.event_loop = programs_own.event_loop
        return loaded, debugger


class ProgramHost(OutsideHost):
    """`debugger_for` gives the debugger of a graph's latest run, by the id of its kept shape."""

    def __init__(self, watcher: Watcher, debugger_for: Callable[[str], Debugger | None]) -> None:
        def find(graph_id: str, _settings: object) -> Loaded | None:
            if (found := debugger_for(graph_id)) is None:
                return None
            return Loaded(GraphCard(graph_id, graph_id), found.resources.graph)

        loader = OutsideLoader(watcher.project, watcher.database, find)
        stop_remembering_agents()  # A loader begins that for good, and this process is not ours.
        opener = _ProgramOpener.beside(loader, RunModels(watcher.database, Environment()))
        opener.watcher = self._watcher = watcher
        opener.debugger_for = debugger_for
        super().__init__(opener)
        self._started_here: set[str] = set()
        hear_tokens()

    def answer(self, call: Call) -> object:
        self._let_go_if_outdated(call.arguments.get("run_id", ""))
        return super().answer(call)

    def has_open(self, run_id: str) -> bool:
        return run_id in self._runs.by_id()

    def start(self, *arguments: Any, **named: Any) -> RunView:
        view = super().start(*arguments, **named)
        self._started_here.add(view.card.id)
        return view

    def command(self, run_id: str, command: Command, wait: float = 0.0) -> RunView:
        """What only the program may do to a run of its own is done to a new fork of that."""
        is_programs = run_id not in self._started_here and not self._opener.card(run_id).parent
        if not is_programs or _INVOKES_ANEW.get(command.name) != self.run(run_id).card.status:
            return super().command(run_id, command, wait)
        with self.using(run_id) as run:
            fork = run.fork_with_answers(command.value) if command.name == "answer" else run.fork()
            fork_id = self.adopt(fork).card.id
        if command.name != "follow_up":
            command = Command("over")  # The fork waits before the node that asked or failed.
        try:
            return super().command(fork_id, command, wait)
        except Exception:
            self.delete(fork_id)
            raise

    def delete(self, run_id: str) -> None:
        if self._watcher.is_live(run_id):
            raise RunStateError(
                "Its program is in the middle of this run. Continue or stop it first."
            )
        super().delete(run_id)

    def close(self) -> None:
        """Let go of every open run. The database and the invocations are the watcher's."""
        for run_id in self._runs.by_id():
            self._runs.release(run_id)

    def _let_go_if_outdated(self, run_id: str) -> None:
        """A later turn of its thread may have given the watcher another object for a run."""
        if (live := self._runs.by_id().get(run_id)) and not self._opener.card(run_id).parent:
            with suppress(NotFoundError):
                if self._watcher.open(run_id) is not live.run:
                    self._runs.release(run_id)
