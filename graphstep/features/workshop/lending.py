"""The teacher's model in a visitor's hands, and the count of its calls."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from graphstep.common.phrases import counted
from graphstep.errors import NotFoundError
from graphstep.features.workshop.api import Loan
from graphstep.features.workshop.settings import Workshop
from graphstep.features.workshop.visitors import Visitor
from graphstep.models.providers.environment import Environment
from graphstep.models.providers.running import RunModel
from graphstep.project.run_models import RunModels
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents

if TYPE_CHECKING:
    from graphstep.features.workshop.host import VisitorHost

CALLS = "model calls in a workshop"
_CHOICE = "lent model chosen"
_STANDS_IN = "run that reuses the teacher's replies"
_ROOM = "room"


class NoCallsLeft(RuntimeError):
    """To a graph it is a failure of the model, like any other."""


class Account:
    """A visitor's count of calls. It is outside their realm, so deleting runs gives none back."""

    def __init__(self, shared: Database, visitor: Visitor, workshop: Workshop) -> None:
        self._database = shared
        self._documents = Documents(shared)
        self._name = visitor.id
        self._limits = workshop.limits

    @property
    def calls_left(self) -> int:
        return max(0, min(self._own_left, self._rooms_left))

    @property
    def is_held_by_room(self) -> bool:
        """Whether the room has fewer calls left than the visitor's own budget would allow."""
        return self._rooms_left < self._own_left

    @property
    def _own_left(self) -> int:
        return self._limits.model_calls - _count(self._documents, CALLS, self._name)

    @property
    def _rooms_left(self) -> int:
        return self._limits.room_model_calls - calls_of_room(self._database)

    @property
    def uses_lent(self) -> bool:
        return bool(_count(self._documents, _CHOICE, self._name))

    @uses_lent.setter
    def uses_lent(self, chosen: bool) -> None:
        self._documents.put(_CHOICE, self._name, str(int(chosen)))

    def charge(self, *, is_retry: bool = False) -> None:
        with self._database.transaction(alone=True):
            if not self.calls_left:
                raise NoCallsLeft(self._refusal(is_retry))
            self._add(1)

    def refund(self, requests: int) -> None:
        if requests:
            with self._database.transaction(alone=True):
                self._add(-requests)

    def _add(self, requests: int) -> None:
        for name in (self._name, _ROOM):
            self._documents.put(CALLS, name, str(_count(self._documents, CALLS, name) + requests))

    def _refusal(self, is_retry: bool) -> str:
        is_rooms, limits = self.is_held_by_room, self._limits
        if is_retry:
            return (
                "The room's model did not answer, and trying again would take more calls than"
                f" {'the room has' if is_rooms else 'you have'} left. Retry in a moment."
            )
        if is_rooms:
            return (
                f"The room has used up the {counted(limits.room_model_calls, 'model call')} that"
                " all visitors share. Only the teacher can allow more. The offline model has no"
                " limit."
            )
        return (
            f"You have used up your {counted(limits.model_calls, 'model call')} in this workshop."
            " The offline model has no limit."
        )


def calls_of_room(shared: Database) -> int:
    return _count(Documents(shared), CALLS, _ROOM)


def _count(documents: Documents, kind: str, name: str) -> int:
    with suppress(NotFoundError):
        return int(documents.get(kind, name))
    return 0


class LentModels(RunModels):
    """A stored run follows the loan: it never gets a model that is no longer lent."""

    def __init__(
        self, realm: Database, teachers: Environment, account: Account, workshop: Workshop
    ) -> None:
        super().__init__(realm, replace(teachers, budget=account))
        self._lent = workshop.lent

    def stored(self, run_id: str) -> RunModel:
        model = RunModel(super().stored(run_id).choice and self._lent, self.environment)
        model.stands_in = bool(_count(self._documents, _STANDS_IN, run_id))
        return model

    def store(self, run_id: str, model: RunModel) -> None:
        super().store(run_id, model)
        if model.stands_in:
            self._documents.put(_STANDS_IN, run_id, "1")

    def forget(self, run_id: str) -> None:
        super().forget(run_id)
        self._documents.delete(_STANDS_IN, run_id)


class LendingService:
    def __init__(self, host: VisitorHost) -> None:
        self._account = host.account

    def loan(self) -> Loan:
        account = self._account
        return Loan(account.uses_lent, account.calls_left, account.is_held_by_room)

    def choose(self, lent: bool) -> None:
        self._account.uses_lent = lent
