"""Following the tasks of a replay, and holding them to the recorded route."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from langgraph.errors import GraphInterrupt

from graphstep.common.phrases import listed
from graphstep.compat.tasks import PregelTask
from graphstep.engine.execution import ROOT_FRAME
from graphstep.engine.stack import task_key
from graphstep.project.regression.case import Case, Stage
from graphstep.project.regression.differences import Difference
from graphstep.storage.events import Step
from graphstep.storage.journal import Event


@dataclass(frozen=True)
class Running:
    """A task of the replay, under the name and the key that the engine would give it."""

    key: str
    name: str
    frame: str
    step: Event[Step] | None
    """The recorded step that it stands for."""
    is_repeat: bool = False
    """It has run before, up to a question or an error."""


running: ContextVar[Running] = ContextVar(
    "graphstep_replayed_task",
    default=Running("", "", ROOT_FRAME, None),  # noqa: B039
)


class Route:
    """Parallel tasks may come in any order, so a task is known by its name and its superstep."""

    def __init__(self, case: Case, report: Callable[[Difference], None]) -> None:
        self._case = case
        self._report = report
        self._lock = threading.Lock()
        self._left = {stage: dict(steps) for stage, steps in case.route.items()}
        self._skipped: Counter[Stage] = Counter()
        self._met: dict[str, Event[Step] | None] = {}
        self.askers: dict[str, Running] = {}
        """The task that asked each question, by the interrupt's id."""
        self.writes: dict[str, Sequence[tuple[str, Any]]] = defaultdict(list)
        """What stands for each recorded task wrote, by that one's key."""
        self.last = running.get()
        self.path: list[str] = []

    @contextmanager
    def task(self, task: PregelTask) -> Iterator[None]:
        if task.is_entry:
            yield
            return
        self.last = mine = self._begin(task)
        token = running.set(mine)
        try:
            yield
        except GraphInterrupt as asking:
            for asked in asking.args[0]:
                self.askers.setdefault(asked.id, mine)
            raise
        finally:
            running.reset(token)
            if mine.step:
                self.writes[mine.step["key"]] = task.writes

    def missing(self, until: int) -> Difference | None:
        """Find the first recorded task up to a journal position that has not run."""
        left = [step for steps in self._left.values() for step in steps.values()]
        if (
            first := min(left, key=lambda step: step.seq, default=None)
        ) is None or first.seq > until:
            return None
        text = f"- went on to `{first['name']}`\n+ did not"
        return Difference(self._case.number(first), first["name"], "route", text)

    def _begin(self, task: PregelTask) -> Running:
        outer = running.get()
        name = f"{outer.name}/{task.name}" if outer.name else task.name
        frame = outer.frame if task.is_call or not outer.key else outer.key + task.ordinal
        key, stage = (
            task_key(frame, task.superstep, task.position, task.name),
            (name, task.superstep),
        )
        with self._lock:
            if is_repeat := key in self._met:
                step = self._met[key]
            else:
                left = self._left.get(stage, {})
                step = self._met[key] = left.pop(key if key in left else next(iter(left), ""), None)
                self.path.append(name)
                self._skipped[stage] += step is None
        if step and (step["outcome"] == "cached" or step.get("by_hand")):
            task.cached = self._case.states.writes(step)
        elif step is None and self._skipped[stage] <= self._case.never_begun[stage]:
            task.cached = []
        elif step is None:
            self._report(self._unrecorded(stage))
        return Running(key, name, frame, step, is_repeat)

    def _unrecorded(self, stage: Stage) -> Difference:
        name, superstep = stage
        graph = name.rpartition("/")[0]
        instead = [
            step
            for (other, at), steps in self._left.items()
            if at == superstep and other.rpartition("/")[0] == graph
            for step in steps.values()
        ]
        done = [step for step in self._met.values() if step]
        number = max(map(self._case.number, done[-20:]), default=0) + 1
        names = list(dict.fromkeys(step["name"] for step in instead))
        recorded = f"went on to {listed(names)}" if names else f"did not run `{name}` here"
        text = f"- {recorded}\n+ goes on to `{name}`"
        return Difference(self._case.number(instead[0]) if instead else number, name, "route", text)
