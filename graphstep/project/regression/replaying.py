"""Running today's code from a saved run's inputs and answers, up to the first difference."""

from __future__ import annotations

import contextvars
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, Interrupt
from langsmith import tracing_context

from graphstep.common.collector import collector_paused
from graphstep.compat.model_settings import ModelSettings
from graphstep.compat.own_serializer import own_serializer
from graphstep.compat.tasks import PregelTask
from graphstep.compat.tool_request import ToolRequest
from graphstep.engine.failures import message_of
from graphstep.engine.replay.plain_run import PlainRun
from graphstep.engine.server_config import server_ids, with_ids
from graphstep.engine.values.plain import as_update, essence
from graphstep.project.regression.calls import Answer, RecordedModels, RecordedTools
from graphstep.project.regression.case import Case, Turn
from graphstep.project.regression.differences import Difference, Differs
from graphstep.project.regression.likeness import Ignored, Likeness, as_key, diff
from graphstep.project.regression.route import Route
from graphstep.storage.events import End
from graphstep.storage.journal import Event
from graphstep.views import Json

_INTERRUPT = "__interrupt__"


@dataclass
class Ending:
    """How an invocation of today's graph ended."""

    output: Any = None
    error: Exception | None = None

    @property
    def asked(self) -> Sequence[Interrupt]:
        return self.output.get(_INTERRUPT, ()) if isinstance(self.output, Mapping) else ()


class Replay:
    """One run of a case. It is the listener of its graph, and calls no model and no tool."""

    def __init__(self, case: Case, ignore: Ignored = ()) -> None:
        self.case = case
        self.difference: Difference | None = None
        self.ending = Ending()
        given = [[turn.given for turn in case.turns], case.settings.known()[1]]
        self.likeness = Likeness(ignore, given, case.span, case.settings.secrets)
        self.route = Route(case, self.off_route)
        self._askers: dict[str, Interrupt] = {}
        """Today's open questions, by the key of the recorded task that each stands for."""

    def run(self) -> Difference | None:
        with collector_paused():
            self.tools = RecordedTools(self.case, self.likeness, self.stop)
            self._models = RecordedModels(self.case, self.likeness, self.stop)
        with tracing_context(enabled=False), suppress(Differs):
            contextvars.copy_context().run(self.converse)
        return self.difference

    # As the graph's listener

    def task(self, task: PregelTask) -> AbstractContextManager[None]:
        self._check()
        return self.route.task(task)

    def model_call(
        self, model: str, messages: Sequence[BaseMessage], settings: ModelSettings
    ) -> Answer:
        self._check()
        return self._models.answer(messages, settings)

    def tool_call(self, request: ToolRequest) -> Answer | None:
        self._check()
        return self.tools.answer(request)

    def stop(self, difference: Difference) -> NoReturn:
        self.difference = self.difference or difference
        raise Differs

    def off_route(self, difference: Difference) -> None:
        self.stop(difference)

    def _check(self) -> None:
        if self.difference:
            raise Differs

    # Driving it

    def converse(self) -> None:
        case = self.case
        saver = InMemorySaver(serde=own_serializer(case.graph)) if case.needs_checkpoints else None
        plain = PlainRun(case.graph, self, is_async=case.resources.is_async, checkpointer=saver)
        for item in case.first_items():
            plain.store.put(item.namespace, item.key, item.value)
        config, context = case.settings.ready(case.graph.context_schema)
        # Before LangGraph 1.3, saving only at the exit repeats the writes of tasks that were
        # answered while others still ask.
        asks_several = any(len(turn.end.get("asked", ())) > 1 for turn in case.turns if turn.end)
        is_lazy = saver and not (case.reads_streams or asks_several)
        options = {"durability": "exit"} if is_lazy else {}
        for number, turn in enumerate(case.turns):
            own = with_ids(config, server_ids(config, number))
            own["configurable"] = {"thread_id": case.history.thread, **own.get("configurable", {})}
            if saver and not (number or case.begins_blank):
                first, where = case.first_checkpoint(), {**own["configurable"], "checkpoint_ns": ""}
                step: Any = {"source": "loop", "step": case.start["superstep"] - 1, "parents": {}}
                saver.put({"configurable": where}, first, step, first["channel_versions"])
            if turn.kind != "go on" or not number or self.ending.error:
                try:
                    self.ending = Ending(plain.invoke(self._input(turn), own, context, **options))
                except Exception as error:
                    self.ending = Ending(error=error)
            self._check()
            self._pair_questions(turn.end)
            if turn.end:
                self.ended(turn.end)

    def _input(self, turn: Turn) -> Any:
        if turn.kind != "answer":
            return turn.given
        asked = {key: self._askers[key] for key in turn.given if key in self._askers}
        return (
            Command(resume={each.id: turn.given[key] for key, each in asked.items()})
            if asked
            else None
        )

    def _pair_questions(self, end: Event[End] | None) -> None:
        """Tasks of one name may have swapped places, so a question goes by what it says."""
        recorded, self._askers = self._questions(end) if end else {}, {}
        for asked in self.ending.asked:
            task = self.route.askers.get(asked.id, self.route.last)
            own, text = (
                task.step["key"] if task.step else task.key,
                [task.name, self.likeness(asked.value)],
            )
            alike = [k for k, each in recorded.items() if each == text and k not in self._askers]
            self._askers[own if own in alike or not alike else alike[0]] = asked

    def _questions(self, end: Event[End]) -> dict[str, Json]:
        values = self.case.resources.value(end) or ()
        pairs = zip(end.get("asked", ()), values, strict=True)
        return {who["key"]: [who["node"], self.likeness(value)] for who, (value, _) in pairs}

    # Comparing an ending

    def ended(self, end: Event[End]) -> None:
        outcome = self.other_outcome(end)
        if outcome and self.ending.error:  # That is why the rest is missing.
            self.stop(outcome)
        parts = (self.route, self._models, self.tools)
        missing = [found for part in parts if (found := part.missing(end.seq))]
        if difference := min(missing, key=lambda each: each.step, default=outcome):
            self.stop(difference)

    def other_outcome(self, end: Event[End]) -> Difference | None:
        case, ending, likeness = self.case, self.ending, self.likeness
        recorded: Json
        now: Json
        if end["status"] == "failed":
            failure = end["failure"]
            recorded = {"raises": likeness(f"{failure['type']}: {failure['message']}")}
        elif end["status"] == "interrupted":
            recorded = {"asks": sorted(self._questions(end).values(), key=as_key)}
        else:
            recorded = {"returns": case.output(end)}
        if error := ending.error:
            now = {"raises": likeness(f"{type(error).__name__}: {message_of(error)}")}
        elif ending.asked:
            names = (self.route.askers.get(each.id, self.route.last).name for each in ending.asked)
            asks = [
                [name, likeness(each.value)] for name, each in zip(names, ending.asked, strict=True)
            ]
            now = {"asks": sorted(asks, key=as_key)}
        else:
            now = {"returns": ending.output}
        if "returns" in recorded and "returns" in now:
            return self._other_output(recorded["returns"], now["returns"])
        if (recorded := likeness(recorded)) == (now := likeness(now)):
            return None
        last = self.route.last
        step = case.number(last.step or end)
        return Difference(step, last.name, "output", diff(recorded, now))

    def _other_output(self, recorded: Any, now: Any) -> Difference | None:
        case = self.case
        if isinstance(recorded, dict) and isinstance(now, dict | None):
            lost = case.lost_keys(recorded)
            recorded, now = (
                {k: v for k, v in (d or {}).items() if k not in lost} for d in (recorded, now)
            )
        if as_key(recorded := essence(recorded)) == as_key(now := essence(now)):
            return None
        recorded, now = self.likeness(recorded), self.likeness(now)
        if as_key(recorded) == as_key(now):
            return None
        # It is laid at the door of the first task that wrote something else.
        for step in case.steps:
            old, new = (
                self.likeness(as_update((k, v) for k, v in writes if k in step["wrote"]))
                for writes in (case.states.writes(step), self.route.writes[step["key"]])
            )
            if old != new:
                return Difference(case.number(step), step["name"], "output", diff(recorded, now))
        return Difference(
            len(case.history.steps), self.route.last.name, "output", diff(recorded, now)
        )
