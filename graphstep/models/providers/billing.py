"""Counting the requests of a model call against the budget of its run, if that has one."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar

from graphstep.models.providers.environment import Budget
from graphstep.models.providers.hints import was_never_begun
from graphstep.models.providers.running import current_model, is_paid


class Bill:
    """Each request of a call is charged before it is sent, so also each of the client's retries.

    If the call fails, the requests that no provider worked on are given back.
    """

    def __init__(self, budget: Budget | None = None) -> None:
        self._budget = budget
        self._refused = 0
        self._is_under_way = False

    def charge(self, *, is_retry: bool = False) -> None:
        if self._budget:
            self._budget.charge(is_retry=is_retry)
            self._is_under_way = True

    def take_retries(self) -> None:
        """Be the bill for the retries that a client makes in this context from now on."""
        _latest.set(self)

    def note_failure(self, error: BaseException | None) -> None:
        """The request under way has failed. A client that names no error got an HTTP status."""
        if self._is_under_way and (error is None or was_never_begun(error)):
            self._refused += 1
        self._is_under_way = False

    def settle(self, outcome: object) -> None:
        """Close the bill with the call's reply or error."""
        if self._budget and isinstance(outcome, BaseException):
            self.note_failure(outcome)
            self._budget.refund(self._refused)
        self._budget = None


_latest: ContextVar[Bill | None] = ContextVar("graphstep_bill", default=None)


def charge_call(settings: Mapping[str, object]) -> Bill:
    """Just before a model with these settings is really asked."""
    current = current_model()
    bill = Bill(current.budget if current and current.budget and is_paid(settings) else None)
    bill.charge()
    bill.take_retries()
    return bill


def charge_retry(cause: BaseException | None) -> None:
    """Just before a provider's client sends the request of this context's call again."""
    if bill := _latest.get():
        bill.note_failure(cause)
        bill.charge(is_retry=True)
