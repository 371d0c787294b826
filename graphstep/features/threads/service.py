"""The worker's half of `Threads`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from graphstep import views
from graphstep.analysis.values import conversation_in
from graphstep.common.locations import Location
from graphstep.engine.debugger import Debugger
from graphstep.features.threads import states
from graphstep.features.threads.copying import copy_thread
from graphstep.features.threads.listing import thread_page
from graphstep.features.threads.overview import overview
from graphstep.features.threads.source import read
from graphstep.features.threads.tables import Tables
from graphstep.features.threads.thread import Point, Thread
from graphstep.features.threads.views import Search, ThreadPage, ThreadView
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.running import RunModel, using_model
from graphstep.project.settings import Settings
from graphstep.worker.host import Host

T = TypeVar("T")


class ThreadService:
    def __init__(self, host: Host) -> None:
        self._host = host

    def threads(self, db: Location, search: Search, after: str | None = None) -> ThreadPage:
        return read(db, lambda tables: thread_page(tables, search, after))

    def thread(
        self, db: Location, thread_id: str, at: str | None = None, head: str | None = None
    ) -> ThreadView:
        return read(db, lambda tables: overview(Thread(tables, thread_id), at, head))

    def state(self, db: Location, thread_id: str, at: str, level: int | None = None) -> views.State:
        return _at(db, thread_id, at, lambda thread, point: states.state(thread, point, level))

    def value(
        self, db: Location, thread_id: str, at: str, level: int | None, key: str, page: int = 0
    ) -> views.Page:
        def look(thread: Thread, point: Point) -> views.Page:
            return states.value(thread, states.level_of(point, level), key, page)

        return _at(db, thread_id, at, look)

    def effects(self, db: Location, thread_id: str, at: str) -> tuple[views.StepEffect, ...]:
        return _at(db, thread_id, at, states.effects)

    def conversation(
        self, db: Location, thread_id: str, at: str, key: str | None = None, page: int = 0
    ) -> views.Conversation | None:
        return conversation_in(_at(db, thread_id, at, states.values_at), key, page)

    def copy(
        self,
        db: Location,
        thread_id: str,
        at: str | None,
        graph_id: str,
        context: views.Json = None,
        config: views.Json = None,
        model: ModelChoice | None = None,
    ) -> views.RunView:
        host, settings = self._host, Settings.given(config, context).for_run_of(graph_id, thread_id)
        loaded = host.loader.load(graph_id, settings)
        with (
            loaded.resources,
            Debugger(loaded.graph, host.database, name=graph_id, project=host.project.key) as ours,
        ):
            context = settings.complete_context(loaded.graph.context_schema)
            run = copy_thread(ours, db, thread_id, at, settings.config, context)
        with using_model(RunModel(model, host.models.environment)):
            return host.adopt(run)


def _at(db: Location, thread_id: str, at: str, look: Callable[[Thread, Point], T]) -> T:
    def work(tables: Tables) -> T:
        thread = Thread(tables, thread_id)
        return look(thread, thread.point(at))

    return read(db, work)
