"""What a visitor's screen may ask about the model that the teacher lends."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from graphstep.worker.services import call, served_by


@dataclass(frozen=True)
class Loan:
    chosen: bool
    """Whether the visitor's new runs use the lent model, and not the offline one."""
    calls_left: int


@served_by("graphstep.features.workshop.lending:LendingService")
class Lending(Protocol):
    @call(repeatable=True, who="guest")
    def loan(self) -> Loan: ...

    @call(who="guest")
    def choose(self, lent: bool) -> None: ...
