"""An experiment under way: its lanes, its time limits, and its end."""

from __future__ import annotations

import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial

from graphstep.engine.run import Run
from graphstep.errors import GraphstepError
from graphstep.experiments.cells import Case
from graphstep.experiments.lane import Lane, Workplace, timed_out
from graphstep.experiments.outcomes import Outcome
from graphstep.experiments.records import HEARTBEAT_SECONDS, Records
from graphstep.experiments.views import Design, Experiment, State
from graphstep.projects.wire import portable
from graphstep.providers.running import RunModel
from graphstep.structure.merge import merge
from graphstep.views import Json


class Batch:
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
        self.experiment = replace(experiment, state="running", problem="")
        self.outcomes = outcomes
        self.ended = threading.Event()
        self._new_lane = partial(Lane, place, experiment.id, design, model)
        self._records = records
        self._design = design
        self._cases = cases
        self._waiting = deque(index for index in range(experiment.runs) if index not in outcomes)
        self._lanes: dict[Lane, tuple[int, float] | None] = {}
        """Each with the run that it is making, and when that run's time is up."""
        self._stopped: list[Run] = []
        self._shapes_seen: set[object] = set()
        self._problem = ""
        self._cancelled = False
        self._changed = threading.Condition()
        self._began = time.monotonic() - experiment.seconds

    def start(self) -> None:
        self._records.update(self.experiment)
        with self._changed:
            for _ in range(min(self._design.at_once, len(self._waiting))):
                self._open_lane()
        threading.Thread(target=self._oversee, name="graphstep-experiment", daemon=True).start()

    def cancel(self) -> None:
        with self._changed:
            self._cancelled = True
            self._changed.notify()
        self.ended.wait()

    @property
    def still_busy(self) -> int:
        return sum(not run.wait_ended(0) for run in self._stopped)

    def _open_lane(self) -> None:
        lane = self._new_lane()
        self._lanes[lane] = None
        threading.Thread(
            target=self._work, args=(lane,), name="graphstep-lane", daemon=True
        ).start()

    def _work(self, lane: Lane) -> None:
        try:
            while (index := self._take(lane)) is not None:
                row, _, variant = self._design.place(index)
                outcome, values, run = lane.make(index, self._cases[variant][row])
                with self._changed:
                    if lane in self._lanes:
                        self._keep(outcome, values, run)
        except Exception as error:  # not the graph's doing: a full disk, for instance
            self._problem = self._problem or str(portable(error))
        finally:
            with self._changed:
                self._lanes.pop(lane, None)
                self._changed.notify()

    def _take(self, lane: Lane) -> int | None:
        with self._changed:
            if lane not in self._lanes or not self._waiting or self._cancelled or self._problem:
                return None
            index = self._waiting.popleft()
            self._lanes[lane] = index, time.monotonic() + self._design.max_seconds
            return index

    def _keep(self, outcome: Outcome, values: Json, run: Run | None) -> None:
        if run:
            self._note_shape(self._design.place(outcome.index)[2], run)
        self._records.put_outcome(self.experiment.id, outcome, values)
        self.outcomes[outcome.index] = outcome

    def _note_shape(self, variant: int, run: Run) -> None:
        """Add the routes and subgraphs that only a run can show to the variant's diagram."""
        history = run.driver.history
        shown = {(variant, part) for part in (*history.shapes, *history.calls, *history.edges)}
        if not shown <= self._shapes_seen:
            self._shapes_seen |= shown
            known = self._records.topology(self.experiment.id, variant)
            seen = run.outlook.topology()
            had = {(edge.source, edge.target) for edge in known.edges}
            edges = [edge for edge in seen.edges if (edge.source, edge.target) not in had]
            wider = merge(replace(known, edges=(*known.edges, *edges)), nodes=seen.nodes)
            self._records.put_topology(self.experiment.id, variant, wider)

    def _oversee(self) -> None:
        try:
            with self._changed:
                while self._lanes and not self._cancelled:
                    self._changed.wait(HEARTBEAT_SECONDS)
                    self._enforce_time_limit()
                    self._records.update(self._progress())
        except GraphstepError as error:
            self._problem = self._problem or str(error)
        finally:
            self._end()

    def _enforce_time_limit(self) -> None:
        for lane, job in list(self._lanes.items()):
            if job is None or time.monotonic() < job[1] or job[0] in self.outcomes:
                continue
            if run := lane.run:
                self._stop(run)
                self._lanes[lane] = job[0], time.monotonic() + self._design.max_seconds
            else:
                # It hangs where there is no run to stop, as in a factory.
                del self._lanes[lane]
                lane.abandon()
                self._keep(Outcome(job[0], "stopped", error=timed_out(self._design)), None, None)
                self._open_lane()

    def _stop(self, run: Run) -> None:
        run.stop()
        self._stopped = [*(each for each in self._stopped if not each.wait_ended(0)), run]

    def _progress(self) -> Experiment:
        seconds = time.monotonic() - self._began
        self.experiment = replace(self.experiment, done=len(self.outcomes), seconds=seconds)
        return self.experiment

    def _end(self) -> None:
        with self._changed:
            dropped, self._lanes = self._lanes, {}
        for lane in dropped:
            with suppress(GraphstepError):
                if run := lane.abandon():
                    self._stop(run)
        is_whole = len(self.outcomes) == self.experiment.runs
        state: State = "finished" if is_whole else "cancelled" if self._cancelled else "cut off"
        self.experiment = replace(self._progress(), state=state, problem=self._problem)
        try:
            with suppress(GraphstepError):  # then it shows as cut off, with all that was stored
                self._records.update(self.experiment)
        finally:
            self.ended.set()
