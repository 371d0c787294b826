"""What a screen may ask a worker about another program's database."""

from __future__ import annotations

from typing import Protocol

from graphstep import views
from graphstep.common.locations import Location
from graphstep.features.threads.views import Search, ThreadPage, ThreadView
from graphstep.models.providers.choice import ModelChoice
from graphstep.worker.services import call, served_by


@served_by("graphstep.features.threads.service:ThreadService")
class Threads(Protocol):
    """Each call reads the database anew, and keeps nothing open. `at` is a checkpoint's id."""

    @call(repeatable=True)
    def threads(self, db: Location, search: Search, after: str | None = None) -> ThreadPage: ...

    @call(repeatable=True)
    def thread(
        self, db: Location, thread_id: str, at: str | None = None, head: str | None = None
    ) -> ThreadView:
        """By default at its end. If `at` is on several branches, `head` says which."""

    @call(repeatable=True)
    def state(self, db: Location, thread_id: str, at: str, level: int | None = None) -> views.State:
        """`level` picks a graph of the stack of subgraphs, the root being 0."""

    @call(repeatable=True)
    def value(
        self, db: Location, thread_id: str, at: str, level: int | None, key: str, page: int = 0
    ) -> views.Page: ...

    @call(repeatable=True)
    def effects(self, db: Location, thread_id: str, at: str) -> tuple[views.StepEffect, ...]:
        """What the superstep before the checkpoint wrote and changed."""

    @call(repeatable=True)
    def conversation(
        self, db: Location, thread_id: str, at: str, key: str | None = None, page: int = 0
    ) -> views.Conversation | None: ...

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
        """Store the thread up to a checkpoint as a run of a graph. No node runs."""
