"""The worker's half of `Diagnosis`."""

from __future__ import annotations

import threading
from functools import lru_cache

from graphstep.analysis.symptoms import Examiner, tool_callers
from graphstep.analysis.views import Examination
from graphstep.common.findings import Check
from graphstep.structure.checks import graph_checks
from graphstep.structure.paths import Proof
from graphstep.structure.proofs import prove
from graphstep.worker.host import Host

_KEPT = 64


class DiagnosisService:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._checks = lru_cache(_KEPT)(lambda graph_id: graph_checks(host.compiled(graph_id)))
        self._callers = lru_cache(_KEPT)(lambda graph_id: tool_callers(host.compiled(graph_id)))
        self._examiner = lru_cache(_KEPT)(self._new_examiner)
        self._lock = threading.Lock()

    def prove(self, graph_id: str, through: str, to: str) -> Proof:
        return prove(self._host.compiled(graph_id), through, to)

    def checks(self, graph_id: str) -> tuple[Check, ...]:
        return tuple(self._checks(graph_id))

    def examine(self, run_id: str, seconds: float) -> Examination:
        with self._host.using(run_id) as run, self._lock:
            return self._examiner(run_id).examine(run, seconds)

    def _new_examiner(self, run_id: str) -> Examiner:
        return Examiner(self._callers(self._host.run(run_id).card.graph))
