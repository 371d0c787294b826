"""The teacher's model in a visitor's hands, and the count of its calls."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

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
        own = self._limits.model_calls - self._count(CALLS, self._name)
        return max(0, min(own, self._limits.room_model_calls - self._count(CALLS, _ROOM)))

    @property
    def uses_lent(self) -> bool:
        return bool(self._count(_CHOICE, self._name))

    @uses_lent.setter
    def uses_lent(self, chosen: bool) -> None:
        self._documents.put(_CHOICE, self._name, str(int(chosen)))

    def charge(self) -> None:
        with self._database.transaction(alone=True):
            if not self.calls_left:
                raise NoCallsLeft(
                    "Your model calls in this workshop are used up. The offline model has no limit."
                )
            for name in (self._name, _ROOM):
                self._documents.put(CALLS, name, str(self._count(CALLS, name) + 1))

    def _count(self, kind: str, name: str) -> int:
        with suppress(NotFoundError):
            return int(self._documents.get(kind, name))
        return 0


class LentModels(RunModels):
    """A stored run follows the loan: it never gets a model that is no longer lent."""

    def __init__(
        self, realm: Database, teachers: Environment, account: Account, workshop: Workshop
    ) -> None:
        super().__init__(realm, replace(teachers, charge=account.charge))
        self._lent = workshop.lent

    def stored(self, run_id: str) -> RunModel:
        return RunModel(super().stored(run_id).choice and self._lent, self.environment)


class LendingService:
    def __init__(self, host: VisitorHost) -> None:
        self._account = host.account

    def loan(self) -> Loan:
        return Loan(self._account.uses_lent, self._account.calls_left)

    def choose(self, lent: bool) -> None:
        self._account.uses_lent = lent
