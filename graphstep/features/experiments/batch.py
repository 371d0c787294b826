"""An experiment under way: its workers, its time limits, and its end."""

from __future__ import annotations

import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Self

from graphstep.engine.run import Run
from graphstep.errors import GraphstepError
from graphstep.features.experiments.batch_worker import BatchWorker, Workplace, timed_out
from graphstep.features.experiments.cells import Case
from graphstep.features.experiments.outages import OutageError
from graphstep.features.experiments.outcomes import Outcome, failures
from graphstep.features.experiments.records import HEARTBEAT_SECONDS, Records
from graphstep.features.experiments.views import Design, Experiment, State
from graphstep.models.providers.running import RunModel
from graphstep.structure.merge import merge
from graphstep.views import Json
from graphstep.worker.jobs import Job
from graphstep.worker.wire import portable

_OUTAGES_IN_A_ROW = 3
"""After so many it halts. Fewer may be a hiccup, or one row that the provider cannot take."""


class Batch(Job):
    """Makes the runs that `outcomes` lacks. `design` is the experiment's, with its secrets."""

    def __init__(
        self,
        place: Workplace,
        records: Records,
        experiment: Experiment,
        design: Design,
        cases: list[list[Case]],
        model: RunModel,
        outcomes: dict[int, Outcome],
    ) -> None:
        super().__init__(self._oversee)
        self.experiment = replace(experiment, state="running", problem="")
        self.outcomes = outcomes
        self._new_worker = partial(BatchWorker, place, experiment.id, design, model)
        self._records = records
        self._design = design
        self._cases = cases
        self._put_off = dict.fromkeys(experiment.put_off)
        order = [*(n for n in range(experiment.runs) if n not in self._put_off), *self._put_off]
        self._waiting = deque(index for index in order if index not in outcomes)
        self._outage = ""
        self._outages_in_a_row = 0
        self._halted = False
        self._workers: dict[BatchWorker, tuple[int, float] | None] = {}
        """For each worker, the index of the run that it is making, and when its time is up."""
        self._stopped: list[Run] = []
        self._shapes_seen: set[object] = set()
        self._problem = ""
        self._cancelled = False
        self._changed = threading.Condition()
        self._began = time.monotonic() - experiment.seconds

    def start(self) -> Self:
        self._records.update(self.experiment)
        with self._changed:
            for _ in range(min(self._design.at_once, len(self._waiting))):
                self._add_worker()
        return super().start()

    def cancel(self) -> None:
        with self._changed:
            self._cancelled = True
            self._changed.notify()
        self.wait()

    @property
    def still_busy(self) -> int:
        return sum(not run.wait_ended(0) for run in self._stopped)

    def _add_worker(self) -> None:
        worker = self._new_worker()
        self._workers[worker] = None
        Job(partial(self._keep_busy, worker)).start()

    def _keep_busy(self, worker: BatchWorker) -> None:
        try:
            while (index := self._take(worker)) is not None:
                row, _, variant = self._design.place(index)
                try:
                    outcome, values, run = worker.make(index, self._cases[variant][row])
                except OutageError as outage:
                    self._note_outage(index, str(outage))
                    continue
                with self._changed:
                    if worker in self._workers:
                        self._keep(outcome, values, run)
        except Exception as error:  # not the graph's doing: a full disk, for instance
            self._problem = self._problem or str(portable(error))
        finally:
            with self._changed:
                self._workers.pop(worker, None)
                self._changed.notify()

    def _note_outage(self, index: int, reason: str) -> None:
        with self._changed:
            self._put_off.pop(index, None)
            self._put_off[index] = None
            self._outage = reason
            self._outages_in_a_row += 1
            self._halted |= self._outages_in_a_row >= _OUTAGES_IN_A_ROW

    def _take(self, worker: BatchWorker) -> int | None:
        with self._changed:
            is_ending = self._cancelled or self._halted or self._problem
            if worker not in self._workers or not self._waiting or is_ending:
                return None
            index = self._waiting.popleft()
            self._workers[worker] = index, time.monotonic() + self._design.max_seconds
            return index

    def _keep(self, outcome: Outcome, values: Json, run: Run | None) -> None:
        if run:
            self._note_shape(self._design.place(outcome.index)[2], run)
        self._records.put_outcome(self.experiment.id, outcome, values)
        self.outcomes[outcome.index] = outcome
        self._put_off.pop(outcome.index, None)
        if outcome.model_calls:
            self._outages_in_a_row = 0

    def _note_shape(self, variant: int, run: Run) -> None:
        """Add the routes and subgraphs that only a run can show to the variant's diagram."""
        history = run.reader.history
        shown = {(variant, part) for part in (*history.shapes, *history.calls, *history.edges)}
        if not shown <= self._shapes_seen:
            self._shapes_seen |= shown
            known = self._records.topology(self.experiment.id, variant)
            seen = run.reader.topology()
            had = {(edge.source, edge.target) for edge in known.edges}
            edges = [edge for edge in seen.edges if (edge.source, edge.target) not in had]
            wider = merge(replace(known, edges=(*known.edges, *edges)), nodes=seen.nodes)
            self._records.put_topology(self.experiment.id, variant, wider)

    def _oversee(self) -> None:
        try:
            with self._changed:
                while self._workers and not self._cancelled:
                    self._changed.wait(HEARTBEAT_SECONDS)
                    self._enforce_time_limit()
                    self._records.update(self._progress())
        except GraphstepError as error:
            self._problem = self._problem or str(error)
        finally:
            self._end()

    def _enforce_time_limit(self) -> None:
        for worker, current in list(self._workers.items()):
            if current is None:
                continue
            index, deadline = current
            if time.monotonic() < deadline or index in self.outcomes:
                continue
            if run := worker.run:
                self._stop(run)
                self._workers[worker] = index, time.monotonic() + self._design.max_seconds
            else:
                # It hangs where there is no run to stop, as in a factory.
                del self._workers[worker]
                worker.abandon()
                self._keep(Outcome(index, "stopped", error=timed_out(self._design)), None, None)
                self._add_worker()

    def _stop(self, run: Run) -> None:
        run.stop()
        self._stopped = [*(each for each in self._stopped if not each.wait_ended(0)), run]

    def _progress(self) -> Experiment:
        seconds = time.monotonic() - self._began
        self.experiment = replace(
            self.experiment,
            done=len(self.outcomes),
            failed=len(failures(self.outcomes.values())),
            put_off=tuple(self._put_off),
            seconds=seconds,
        )
        return self.experiment

    def _end(self) -> None:
        with self._changed:
            dropped, self._workers = self._workers, {}
        for worker in dropped:
            with suppress(GraphstepError):
                if run := worker.abandon():
                    self._stop(run)
        is_whole = len(self.outcomes) == self.experiment.runs
        state: State = "finished" if is_whole else "cancelled" if self._cancelled else "cut off"
        if state == "cut off" and self._outage and not self._problem:
            state, self._problem = "halted", self._outage
        with self._changed:
            self.experiment = replace(self._progress(), state=state, problem=self._problem)
        with suppress(GraphstepError):  # then it shows as cut off, with all that was stored
            self._records.update(self.experiment)
