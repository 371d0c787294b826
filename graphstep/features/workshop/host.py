"""One visitor's `Host`: the usual one, over their realm, and within their limits."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from graphstep import views
from graphstep.compat.graphs import AnyGraph
from graphstep.engine.run import Run
from graphstep.errors import RunStateError
from graphstep.features.workshop.hiding import Hider
from graphstep.features.workshop.lending import Account, LentModels
from graphstep.features.workshop.loading import VisitorLoader
from graphstep.features.workshop.realm import Realm
from graphstep.features.workshop.settings import Workshop
from graphstep.features.workshop.visitors import Visitor
from graphstep.project.opener import Opener
from graphstep.worker.api import Command
from graphstep.worker.host import Host

MOST_ABANDONED = 5
"""Stopped runs whose nodes are still busy."""

_KEPT_DRAWINGS = 8
_TURN_SECONDS = 5


class VisitorHost(Host):
    """`teacher` is the teacher's own `Host`, in the same worker."""

    loader: VisitorLoader

    def __init__(self, teacher: Host, visitor: Visitor, workshop: Workshop, hider: Hider) -> None:
        self.teacher = teacher
        self.visitor = visitor
        self.workshop = workshop
        self.hider = hider
        self.account = Account(teacher.database, visitor, workshop)
        realm = Realm(teacher.database, visitor, workshop.limits)
        loader = VisitorLoader(teacher.project, realm, self.graph, workshop.limits, self.account)
        models = LentModels(realm, teacher.models.environment, self.account, workshop)
        super().__init__(Opener.beside(loader, models), most_idle=workshop.limits.open_runs)
        self._draw = lru_cache(_KEPT_DRAWINGS)(self._load_for_reading)
        self._abandoned: list[Run] = []
        self._starting = threading.RLock()

    def command(self, run_id: str, command: Command, wait: float = 0.0) -> views.RunView:
        with self._runs.using(run_id) as live, self.setting_to_work(live.is_idle):
            return super().command(run_id, command, wait)

    def stop(self, run_id: str) -> views.RunView:
        view = super().stop(run_id)
        self._abandon(run_id)
        return view

    def delete(self, run_id: str) -> None:
        super().delete(run_id)
        self._abandon(run_id)

    def hide(self, run_id: str) -> None:
        """Take a run at rest off the list. Its steps and replies live on, for its forks."""
        self._runs.release(run_id)
        self._opener.runs.hide(run_id)
        self.models.forget(run_id)

    @contextmanager
    def setting_to_work(self, is_more: bool = True) -> Iterator[None]:
        """Around what sets a run, an experiment or an exploration going."""
        if not is_more:
            yield
            return
        # Never for long: the app has only so many threads to wait with.
        if not self._starting.acquire(timeout=_TURN_SECONDS):
            raise RunStateError("Your last command is still getting under way. Try again.")
        try:
            self._abandoned = [run for run in self._abandoned if not run.wait_ended(0)]
            if len(self._abandoned) >= MOST_ABANDONED:
                raise RunStateError(
                    f"{MOST_ABANDONED} runs that you stopped still have a busy node. You can go on"
                    " when one of those has ended."
                )
            if self.at_work() >= (most := self.workshop.limits.moving_runs):
                raise RunStateError(
                    f"In this workshop, {most} of your runs, experiments and explorations may be"
                    " at work at once. Wait for one, or stop it."
                )
            yield
        finally:
            self._starting.release()

    def at_work(self) -> int:
        """A service counts its jobs in an `at_work`, or says by `is_busy` that it has one."""
        services = list(self._services.values())
        jobs = (getattr(each, "at_work", getattr(each, "is_busy", 0)) for each in services)
        return sum(jobs) + sum(not live.is_idle for live in self._runs.by_id().values())

    def release_idle(self) -> None:
        self._runs.release_idle(self.workshop.limits.idle_seconds)

    def _abandon(self, run_id: str) -> None:
        if run := self._ending.pop(run_id, None):
            self._abandoned = [*(other for other in self._abandoned if other is not run), run]

    def _load_for_reading(self, graph_id: str) -> tuple[AnyGraph, views.GraphView]:
        if not self.loader.is_listed(graph_id):
            return super()._load_for_reading(graph_id)
        self.loader.load(graph_id).resources.close()  # which refuses what is not for visitors
        return self.teacher.compiled(graph_id), self.teacher.graph(graph_id)
