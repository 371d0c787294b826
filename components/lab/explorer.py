"""The order explorer's scenario, as the user sets it, and the exploration that runs it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from components.lab.context import ScenarioContext
from components.lab.subject import Subject
from graphstep import views
from graphstep.common.findings import Scenario, Trouble
from graphstep.errors import InputError
from graphstep.features.codegen.presets import example
from graphstep.features.middleware.views import Exploration

FAULTS = {
    "": "As under Faults",
    "tools": "Each tool call times out twice",
    "model": "The model is down",
}
ANSWERS = {"": "Stop at an approval", "approve": "Approve", "reject": "Reject"}
_DECISIONS: dict[str, Literal["approve", "reject"]] = {"approve": "approve", "reject": "reject"}
_FIRST_WAIT = 0.3


@dataclass
class Explorer:
    typed: Mapping[str, str] = field(default_factory=dict)
    """The scenario's form."""
    result: Exploration | None = None
    explored: object = None
    """The behaviour of the subject that `result` is about."""
    scenario: Scenario | None = None

    @property
    def busy(self) -> bool:
        return self.result is not None and self.result.status == "running"

    def consent(self, subject: Subject) -> str:
        """What the button for real runs sends. It is good for this very agent, and only once."""
        return f"{subject.reading.id} {self.result.id if self.result else ''}"

    def begin(self, subject: Subject, context: ScenarioContext, *, confirmed: bool) -> None:
        reading, scenario = subject.reading, self._scenario(subject, context)
        self.cancel(subject)
        swaps = reading.estimate().runs is None
        begun = subject.layers.explore(
            reading.id, scenario, reading.place, swaps=swaps, confirmed=confirmed
        )
        self.result = subject.layers.exploration(begun.id, _FIRST_WAIT)
        self.explored, self.scenario = subject.behaviour, scenario

    def refresh(self, subject: Subject) -> None:
        if self.result and self.busy:
            running, self.result = self.result, None  # so that a lost one is asked for only once
            self.result = subject.layers.exploration(running.id)

    def cancel(self, subject: Subject) -> None:
        if self.result and self.busy:
            self.result = subject.layers.cancel(self.result.id)

    def _scenario(self, subject: Subject, context: ScenarioContext) -> Scenario:
        reading = subject.reading
        examples = reading.graph.card.examples
        if request := self.typed.get("request", "").strip():
            chosen = views.Example("", example("", request)["input"])
        elif examples:
            chosen = examples[min(int(self.typed.get("example", 0)), len(examples) - 1)]
        else:
            raise InputError("Type a request first.")
        faults = {
            "tools": tuple(Trouble("timeout", tool, 2) for tool in reading.tools),
            "model": (Trouble("outage"),),
        }.get(self.typed.get("fault", ""), ())
        decision = _DECISIONS.get(self.typed.get("answer", ""))
        own = (each for each in subject.faults if each.tool not in {f.tool for f in faults})
        given, config = context.settings(reading.graph, chosen.context, chosen.config)
        return Scenario(chosen.input, (*own, *faults), (), given, config, decision=decision)
