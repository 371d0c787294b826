"""What a screen may ask a worker about a graph's paths and mistakes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from graphstep.common.findings import Check
from graphstep.structure.paths import Proof
from graphstep.worker.services import call, served_by


@dataclass(frozen=True)
class Symptom:
    """Something that went wrong in a run, where it first did."""

    check: Check
    at: int
    """The index of the snapshot that shows it."""
    tab: str = "changes"
    """Where to look there."""


@dataclass(frozen=True)
class Examination:
    symptoms: tuple[Symptom, ...] = ()
    complete: bool = True
    """False if the run is so long that only its beginning has been read. Ask again for more."""


@served_by("graphstep.worker.diagnosis.service:DiagnosisService")
class Diagnosis(Protocol):
    @call(repeatable=True, who="guest")
    def prove(self, graph_id: str, through: str, to: str) -> Proof:
        """Whether every path to `to` passes through `through`. No node runs."""

    @call(repeatable=True, who="guest")
    def checks(self, graph_id: str) -> tuple[Check, ...]:
        """What the graph's shape shows."""

    @call(repeatable=True, who="guest")
    def examine(self, run_id: str, seconds: float) -> Examination:
        """What the run has shown so far, reading what is new for at most about `seconds`."""
