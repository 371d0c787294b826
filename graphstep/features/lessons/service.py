"""The worker's half of `Tutor`."""

from __future__ import annotations

import ast
import math
from collections.abc import Mapping, Sequence
from typing import Any

from graphstep.analysis.inspector import Inspector
from graphstep.engine.conditions import Condition
from graphstep.engine.layers.passages import Passages
from graphstep.engine.run import Run
from graphstep.errors import InputError, LoadError
from graphstep.features.lessons.format import Lesson, read_lessons
from graphstep.views import Json, RunView
from graphstep.worker.diagnosis.service import DiagnosisService
from graphstep.worker.host import Host

_CALLS_SHOWN = 50


class TutorService:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._diagnosis = DiagnosisService(host)

    def lessons(self) -> tuple[Lesson, ...]:
        lessons = read_lessons(self._host.project)
        for stop in (stop for lesson in lessons for stop in lesson.stops if not stop.prove):
            try:
                Condition(stop.watch)
            except InputError as error:
                raise LoadError(f"{stop.place}.watch: {error}") from None
        return lessons

    def fork(self, run_id: str, node: str, edits: Mapping[str, Json], route: bool) -> RunView:
        with self._host.using(run_id) as run:
            found = next((each for each in reversed(run.history()) if node in each.next), None)
            if found is None:
                raise InputError(f"It forks before `{node}`, which the run never came to.")
            return self._host.adopt(run.fork(found.id, set=edits, route=route))

    def outcome(self, run_id: str, watch: str, choices: Sequence[Json]) -> int | None:
        with self._host.using(run_id) as run:
            state = run.values
            names = {**(state if isinstance(state, dict) else {"state": state})}
            names["run"] = self._facts(run, with_checks="checks" in watch)
        bare = ast.unparse(ast.parse(Condition(watch).text))  # A comment would hide the `==`.
        true = (Condition(f"({bare}) == {choice!r}").holds(names) for choice in choices)
        return next((number for number, holds in enumerate(true) if holds), None)

    def _facts(self, run: Run, *, with_checks: bool) -> dict[str, Any]:
        inspector, view = Inspector(run), run.view()
        numbers = range(1, min(view.model_calls, _CALLS_SHOWN) + 1)
        facts = {
            "status": run.status,
            "next": ", ".join(run.next),
            "where": view.where,
            "pause": passage.pause if (passage := Passages(run.reader).latest()) else None,
            "path": run.path,
            "steps": [step for moment in inspector.timeline().moments for step in moment.steps],
            "error": run.error.type if run.error else "",
            "failed": (run.error and run.error.node) or "",
            "calls": [inspector.model_call(number=number) for number in numbers],
        }
        if with_checks:
            shown = self._diagnosis.examine(run.id, math.inf).symptoms
            checks = [*self._diagnosis.checks(view.card.graph), *(each.check for each in shown)]
            facts["checks"] = [check.code for check in checks]
        return facts
