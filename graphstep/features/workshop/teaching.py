"""The worker's side of `Teaching`, a visitor's one way to anything of the teacher's."""

from __future__ import annotations

import threading
from contextlib import suppress
from dataclasses import replace
from typing import Any

from graphstep.analysis.views import Edit
from graphstep.errors import InputError, NotFoundError
from graphstep.features.workshop import handout
from graphstep.features.workshop.api import NOT_SHOWN, Headcount
from graphstep.features.workshop.headcount import Register
from graphstep.features.workshop.host import VisitorHost
from graphstep.features.workshop.lending import calls_of_room
from graphstep.models.providers.running import RunModel
from graphstep.storage.documents import Documents
from graphstep.storage.runs import Runs
from graphstep.views import RunCard, RunView
from graphstep.worker.host import Host
from graphstep.worker.services import Call
from graphstep.worker.travel.service import TravelService

_SHOWN = ("workshop", "shown run")

# A copy is stored in one transaction. Taking turns lets the teacher's steps in between.
_copying = threading.Lock()


class TeachingService:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._teacher = host.teacher if isinstance(host, VisitorHost) else host
        self._documents = Documents(self._teacher.database)
        self._register = Register(self._teacher.database, host.project)

    def show(self, run_id: str | None) -> None:
        if run_id is None:
            self._documents.delete(*_SHOWN)
        else:
            self._documents.put(*_SHOWN, self._host.run(run_id).card.id)

    def shown(self) -> RunView | None:
        if (card := self._card()) is None:
            return None
        # Notices and requests for secrets are addressed to whoever drives the run.
        return replace(self._teacher.run(card.id), notices=(), secrets_needed=())

    def watch(self, asked: Call) -> Any:
        if asked.rules.who != "viewer":
            raise InputError("The teacher's run can only be looked at. Fork it to go on yourself.")
        card = self._card()
        shown = {"run_id": card.id, "graph_id": card.graph} if card else {}
        named = shown.keys() & asked.arguments.keys()
        if not named or any(asked.arguments[name] != shown[name] for name in named):
            raise NotFoundError(NOT_SHOWN)
        return self._teacher.answer(asked)

    def fork(self, run_id: str, at: int) -> RunView:
        host = self._host
        if (card := self._card()) is None or card.id != run_id:
            raise NotFoundError(NOT_SHOWN)
        if not isinstance(host, VisitorHost):
            return TravelService(host).fork(run_id, Edit(at))
        with _copying:
            copy = handout.copy_for(host, card)
            try:
                lent = host.workshop.lent if host.account.uses_lent else None
                model = RunModel(lent, host.models.environment)
                model.stands_in = bool(lent or self._teacher.models.stored(run_id).choice)
                host.models.store(copy.id, model)
                return TravelService(host).fork(copy.id, Edit(at))
            finally:
                host.hide(copy.id)

    def reach(self, lesson: int, stop: int, right: bool | None) -> None:
        if isinstance(self._host, VisitorHost):
            self._register.note(self._host.visitor, lesson, stop, right)

    def headcounts(self) -> tuple[Headcount, ...]:
        return self._register.headcounts()

    def forget_headcounts(self) -> None:
        self._register.clear()

    def calls_made(self) -> int:
        return calls_of_room(self._teacher.database)

    def _card(self) -> RunCard | None:
        with suppress(NotFoundError):
            card = Runs(self._teacher.database).card(self._documents.get(*_SHOWN))
            return card if card.project == self._teacher.project.key else None
        return None
