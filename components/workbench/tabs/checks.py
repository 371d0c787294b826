"""What is wrong with the graph and its middleware, and what has gone wrong in this run."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field

from components.markup import render
from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.marks import Mark
from components.workbench.session import Session
from graphstep.analysis.views import Examination
from graphstep.common.findings import Check
from graphstep.errors import GraphstepError
from graphstep.features.middleware.api import Layers
from graphstep.worker.diagnosis.api import Diagnosis

_GLANCE_SECONDS = 0.05
_READING_SECONDS = 0.3
_LONG_READING_SECONDS = 5.0


@dataclass
class _Findings:
    shape: tuple[Check, ...] | None = None
    layers: tuple[Check, ...] = ()
    run_id: str = ""
    version: int = -1
    examination: Examination = field(default_factory=Examination)

    @property
    def checks(self) -> list[Check]:
        """The checks to mark. Advice on layers is left out, as nearly every agent gets some."""
        symptoms = (symptom.check for symptom in self.examination.symptoms)
        findings = (check for check in self.layers if check.severity == "finding")
        return [*symptoms, *(self.shape or ()), *findings]


def _known(session: Session) -> _Findings:
    known = session.read(_Findings)
    if known.run_id != session.run_id:
        known.run_id, known.version, known.examination = session.run_id, -1, Examination()
    return known


def _update(session: Session, seconds: float) -> _Findings:
    known, diagnosis = _known(session), session.workspace.service(Diagnosis)
    if known.shape is None:
        shape = diagnosis.checks(session.graph.card.id)
        if session.has_model_node:
            every = session.workspace.service(Layers).checks(session.graph.card.id)
            known.layers = tuple(check for check in every if check not in shape)
        known.shape = shape
    if session.run and session.run.version != known.version:
        known.examination = diagnosis.examine(session.run_id, seconds)
        known.version = session.run.version
    return known


def _count(session: Session) -> int:
    """The findings, without advice. Stepping asks the worker nothing: it counts at the end."""
    ended = session.run and session.run.card.status in ("finished", "failed", "stopped")
    if ended or session.tab == TAB.name:
        with suppress(GraphstepError):  # The tab itself will say what is wrong.
            _update(session, _READING_SECONDS if session.tab == TAB.name else _GLANCE_SECONDS)
    return sum(check.severity == "finding" for check in _known(session).checks)


def _render(session: Session) -> str:
    if not _known(session).examination.complete:  # It may have had only a glance so far.
        _known(session).version = -1
    known = _update(session, _READING_SECONDS)
    return render("checks", known=known, s=session)


def _marks(session: Session) -> list[Mark]:
    # While stepping, the diagram does not wait for this, and its marks come a step later.
    if not (session.run and session.run.card.status == "paused" and _known(session).version >= 0):
        _count(session)
    checks = sorted(_known(session).checks, key=lambda check: check.severity == "finding")
    tones = {name: check.severity for check in checks for name in check.involves}
    return [
        Mark(name, "bad" if tone == "finding" else "wait", "check") for name, tone in tones.items()
    ]


@on("examine_further")
def _examine_further(session: Session, event: Event) -> None:
    _known(session).version = -1
    _update(session, _LONG_READING_SECONDS)


@on("show_symptom")
def _show(session: Session, event: Event) -> None:
    at, session.tab, *row = event.value.split()
    session.followed = None
    if row:
        session.select(*row)
    else:
        session.look_at(int(at))


TAB = Tab("checks", "Checks", 60, _render, count=_count, marks=_marks)
