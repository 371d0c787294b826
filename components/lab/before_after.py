"""The last scenario run again after a change to the stack, and its two traces side by side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from components.lab.subject import Subject
from graphstep import views
from graphstep.common.findings import Scenario
from graphstep.common.layer_views import Passage
from graphstep.worker.models.api import Models
from graphstep.worker.workspaces import workspace


@dataclass(frozen=True)
class Baseline:
    """The agent before its latest changes, with a run that it made or a scenario for one."""

    graph_id: str
    run_id: str = ""
    scenario: Scenario | None = None
    agent: str | None = None


@dataclass(frozen=True)
class Side:
    run: views.RunView
    passages: tuple[Passage, ...]
    last_message: views.Message | None

    @property
    def is_busy(self) -> bool:
        return self.run.card.status == "running"

    @property
    def layers(self) -> list[str]:
        return [layer.name for each in self.passages[:1] for layer in each.layers]

    def count(self, kind: str) -> int:
        """How often the model, or any tool, was called at the centre of the layers."""
        beats = (beat for each in self.passages if each.kind == kind for beat in each.beats)
        return sum(beat.way == "centre" for beat in beats)


@dataclass(frozen=True)
class Row:
    """A call in both runs, or in one."""

    before: Passage | None
    after: Passage | None

    @property
    def is_same(self) -> bool:
        return _deeds(self.before) == _deeds(self.after)


@dataclass(frozen=True)
class BeforeAfter:
    run_ids: tuple[str, str]
    baseline: Baseline

    @classmethod
    def run(cls, subject: Subject, baseline: Baseline) -> BeforeAfter:
        layers, before = subject.layers, baseline.run_id
        if baseline.scenario and not before:
            before = layers.play(baseline.graph_id, baseline.scenario, baseline.agent)
            after = layers.play(subject.reading.id, baseline.scenario, baseline.agent)
            return cls((before, after), baseline)
        model = workspace(subject.project).service(Models).of_run(before)
        if runs_needed(subject, baseline) == 2:
            before = layers.rerun(before, baseline.graph_id, model)
        return cls((before, layers.rerun(before, subject.reading.id, model)), baseline)

    def sides(self, subject: Subject) -> list[Side]:
        graphs, found = workspace(subject.project), []
        for run_id in self.run_ids:
            run, chat = graphs.run(run_id), graphs.conversation(run_id)
            last = chat.messages[-1] if chat and chat.messages else None
            found.append(Side(run, subject.layers.passages(run_id), last))
        return found


def runs_needed(subject: Subject, baseline: Baseline) -> int:
    """A run that was left halfway, or is a fork, is no fair measure and is made again too."""
    if not baseline.run_id:
        return 2
    card = workspace(subject.project).run(baseline.run_id).card
    return 1 if card.status in ("finished", "failed", "interrupted") and not card.parent else 2


def rows(before: Sequence[Passage], after: Sequence[Passage]) -> Iterator[Row]:
    old, new = ([each.title for each in side] for side in (before, after))
    for _, a, a_end, b, b_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        yield from (Row(*pair) for pair in zip_longest(before[a:a_end], after[b:b_end]))


def _deeds(passage: Passage | None) -> list[tuple[str, str, str]] | None:
    """What happened in a call. A layer that did nothing may stand anywhere."""
    if passage is None:
        return None
    beats = (beat for beat in passage.beats if beat.tone != "quiet" or beat.way == "centre")
    return [(beat.layer, beat.text, beat.passed) for beat in beats]
