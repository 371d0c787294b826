"""A batch worker makes an experiment's runs one after another, each as the debugger would."""

from __future__ import annotations

import copy
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Protocol
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler

from graphstep.common.secrets import Secrets
from graphstep.engine.debugger import Debugger
from graphstep.engine.run import Run
from graphstep.engine.values.plain import essence, to_plain
from graphstep.errors import InputError, RunStateError, StorageError
from graphstep.features.experiments.cells import Case
from graphstep.features.experiments.outages import OutageError, OutageWatch
from graphstep.features.experiments.outcomes import LIMIT, Outcome, fields_in
from graphstep.features.experiments.records import shelf_of
from graphstep.features.experiments.views import Design, Variant
from graphstep.models.providers.running import RunModel, using_model
from graphstep.project.loader import Loader
from graphstep.project.project import Project
from graphstep.project.run_models import RunModels
from graphstep.project.settings import Settings, typed_input
from graphstep.storage.codec import Codec
from graphstep.storage.database import Database
from graphstep.storage.runs import new_run_id
from graphstep.storage.store import Store
from graphstep.views import Budget, Json


class Workplace(Protocol):
    """What the worker's `Host` and the command line's `Opener` have in common."""

    project: Project
    database: Database
    loader: Loader
    models: RunModels


class _ToolLog(BaseCallbackHandler):
    """Sees the tools of inner agents too, whose messages may never reach the state."""

    run_inline = ignore_chain = ignore_llm = ignore_chat_model = True

    def __init__(self) -> None:
        self._begun: dict[UUID, str] = {}
        self.returned: list[str] = []

    def on_tool_start(
        self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **_: Any
    ) -> None:
        self._begun[run_id] = serialized["name"]

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        if getattr(output, "status", None) != "error":
            self.returned.append(self._begun[run_id])


class BatchWorker:
    def __init__(self, place: Workplace, experiment_id: str, design: Design, model: RunModel):
        self.run: Run | None = None
        """The run that is under way, for another thread to stop."""
        self._place = place
        self._shelf = shelf_of(experiment_id)
        self._design = design
        self._model = model
        self._debuggers: dict[str, Debugger] = {}
        self._abandoned = False

    def abandon(self) -> Run | None:
        """Have it move no run from now on. The caller stops the one that is returned."""
        self._abandoned = True
        return self.run

    def make(self, index: int, case: Case) -> tuple[Outcome, Json, Run | None]:
        """A run's outcome and its final state. Whatever a graph does wrong is an outcome too.

        Raises `OutageError` if the model was not to be had.
        """
        variant = self._design.variants[self._design.place(index)[2]]
        # A node may change in place what it is given.
        settings = copy.deepcopy(Settings.given(variant.config, variant.context))
        run_id = new_run_id()
        try:
            settings = settings.for_run_of(variant.graph)
            if case.problem:
                raise InputError(case.problem)
            with self._debugger(variant, settings, run_id) as debugger, using_model(self._model):
                return self._make(index, debugger, run_id, copy.deepcopy(case.input), settings)
        except (StorageError, OutageError):
            raise
        except Exception as error:
            secrets = Secrets.of_process()
            secrets.learn([variant.config, variant.context])
            message = secrets.scrub(str(error))
            failure = {"type": type(error).__name__, "message": message, "node": None}
            return Outcome(index, "failed", error=failure), None, None

    def _make(
        self, index: int, debugger: Debugger, run_id: str, input: Json, settings: Settings
    ) -> tuple[Outcome, Json, Run]:
        tools, outages, began = _ToolLog(), OutageWatch(), time.perf_counter()
        config = {**(settings.config or {}), "callbacks": [tools, outages]}
        context = settings.context_for(debugger.resources.graph.context_schema)
        input = typed_input(debugger.resources.graph, input)
        run = debugger.start(input, config, context, run_id=run_id, own_store=True)
        self._place.models.attach(run, self._model)
        is_counted = False
        try:
            self.run = run
            self._drive(run)
            outages.check(run)
            is_counted = not self._abandoned
            outcome, values = self._outcome(index, run, time.perf_counter() - began)
            return replace(outcome, tools=sorted({*tools.returned})), values, run
        finally:
            self.run = None
            self._place.models.detach(run_id)
            (debugger.release if is_counted else debugger.delete)(run_id)

    @contextmanager
    def _debugger(self, variant: Variant, settings: Settings, run_id: str) -> Iterator[Debugger]:
        if variant.graph in self._debuggers:
            yield self._debuggers[variant.graph]
            return
        place = self._place
        # A factory is handed a store, which has to be the run's own as well.
        loader = copy.copy(place.loader)
        loader.store = Store(place.database, Codec(), run_id, beneath=loader.indexed)
        loaded = loader.load(variant.graph, settings)
        with loaded.resources:
            debugger = Debugger(
                loaded.graph, place.database, name=variant.graph, project=self._shelf
            )
            if variant.graph in place.project.manifest.targets and not loader.factory(
                variant.graph
            ):
                self._debuggers[variant.graph] = debugger
            yield debugger

    def _drive(self, run: Run) -> None:
        """Move a run through the breakpoints compiled into its graph, but not past the limits."""
        history, design = run.reader.history, self._design
        while run.status == "paused" and not (self._abandoned or self._limit_reached(run)):
            nodes = design.max_nodes - len(history.completed)
            calls = design.max_model_calls - len(history.model_calls)
            with suppress(RunStateError):  # it has just been stopped
                # After its last model call, a run may still go on to its end.
                if calls > 0:
                    run.resume(Budget(nodes, calls))
                else:
                    run.run_to_model(Budget(nodes))

    def _limit_reached(self, run: Run) -> str:
        history, design = run.reader.history, self._design
        if len(history.completed) >= design.max_nodes:
            return f"It was paused at the limit of {design.max_nodes:,} nodes."
        if len(history.model_calls) >= design.max_model_calls and run.view().at_model:
            return f"It was paused at the limit of {design.max_model_calls:,} model calls."
        return ""

    def _outcome(self, index: int, run: Run, seconds: float) -> tuple[Outcome, Json]:
        history, status, values = run.reader.history, run.status, run.values
        keys = run.reader.resources.graph.output_channels
        output = values if isinstance(keys, str) else {k: values[k] for k in keys if k in values}
        scrub = run.reader.settings.secrets.scrub_state
        answered = [call for call in history.model_calls if not call.get("error")]
        outcome = Outcome(
            index,
            status,
            run.id,
            error=self._error(run),
            fields=fields_in(scrub(essence(output))) if status == "finished" else {},
            path=run.path,
            edges=[list(edge) for edge in history.edges],
            models=sorted({call["model"] for call in answered}),
            model_calls=len(answered),
            input_tokens=history.totals["input_tokens"],
            output_tokens=history.totals["output_tokens"],
            seconds=round(seconds, 6),
        )
        return outcome, scrub(to_plain(values))

    def _error(self, run: Run) -> Json:
        if failure := run.error:
            return {"type": failure.type, "message": failure.message, "node": failure.node}
        if run.status == "stopped":
            return timed_out(self._design)
        if run.status == "paused":
            node = next(iter(run.next), None)
            return {"type": LIMIT, "message": self._limit_reached(run), "node": node}
        return None


def timed_out(design: Design) -> Json:
    message = f"It was stopped at the limit of {design.max_seconds:,} s."
    return {"type": LIMIT, "message": message, "node": None}
