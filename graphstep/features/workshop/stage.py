"""The worker's side of `Stage`. It is the one way from a visitor to anything of the teacher's."""

from __future__ import annotations

import threading
from contextlib import suppress
from dataclasses import replace
from typing import Any

from graphstep.analysis.views import Edit
from graphstep.errors import InputError, NotFoundError
from graphstep.features.workshop import handout
from graphstep.features.workshop.headcount import Register
from graphstep.features.workshop.host import VisitorHost
from graphstep.features.workshop.stage_api import NOT_SHOWN, Headcount
from graphstep.models.providers.running import RunModel
from graphstep.storage.documents import Documents
from graphstep.storage.runs import Runs
from graphstep.views import RunCard, RunView
from graphstep.worker.host import Host
from graphstep.worker.travel.service import TravelService

_SHOWN = ("workshop", "shown run")
_TRAVEL = "graphstep.worker.travel.service:TravelService"
_LAYERS = "graphstep.features.middleware.service:LayerService"
_QUESTIONS = ("topology", "timeline", "state", "value", "effects", "conversation", "model_call")
# Each call that only reads, by its service and name. Its first argument says what it reads.
_OF_THE_RUN = {
    (None, "inspect"),
    (None, "progress"),
    (_TRAVEL, "key_history"),
    (_LAYERS, "passage"),
}
_OF_ITS_GRAPH = {(None, "graph"), (None, "source"), (_LAYERS, "agents")}

# A copy is stored in one transaction. Taking turns lets the teacher's steps in between.
_copying = threading.Lock()


class StageService:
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

    def watch(self, method: str, arguments: tuple[Any, ...]) -> Any:
        home = None
        if method == "serve":
            home, method, arguments, _ = arguments
        is_question = method != "inspect" or arguments[1] in _QUESTIONS
        if (home, method) not in _OF_THE_RUN | _OF_ITS_GRAPH or not is_question:
            raise InputError("The teacher's run can only be looked at. Fork it to go on yourself.")
        card = self._card()
        if not card or arguments[0] != (card.id if (home, method) in _OF_THE_RUN else card.graph):
            raise NotFoundError(NOT_SHOWN)
        return getattr(self._teacher.service(home) if home else self._teacher, method)(*arguments)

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
                host.models.store(copy.id, RunModel(lent, host.models.environment))
                return TravelService(host).fork(copy.id, Edit(at))
            finally:
                host.delete(copy.id)  # Its steps live on as the fork's past.

    def reach(self, lesson: int, stop: int, right: bool | None) -> None:
        if isinstance(self._host, VisitorHost):
            self._register.note(self._host.visitor, lesson, stop, right)

    def headcounts(self) -> tuple[Headcount, ...]:
        return self._register.headcounts()

    def forget_headcounts(self) -> None:
        self._register.clear()

    def _card(self) -> RunCard | None:
        with suppress(NotFoundError):
            card = Runs(self._teacher.database).card(self._documents.get(*_SHOWN))
            return card if card.project == self._teacher.project.key else None
        return None
