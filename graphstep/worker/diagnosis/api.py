"""What a screen may ask a worker about a graph's paths and mistakes."""

from __future__ import annotations

from typing import Protocol

from graphstep.analysis.views import Examination
from graphstep.common.findings import Check
from graphstep.structure.paths import Proof
from graphstep.worker.services import call, served_by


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
