"""The recorder of a program's run, whose steps are stored after the program has gone on."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from graphstep.engine.failures import summary
from graphstep.engine.history import History
from graphstep.engine.recorder import Batch, Recorder
from graphstep.engine.resources import Resources
from graphstep.errors import GraphstepError, UnavailableError
from graphstep.storage.write_behind import WriteBehindDatabase
from graphstep.views import Status

# With so many steps or runs unstored, the program gives way to the writer, or recording ends.
_BUSY = 200
_MOST = 5_000


class Backlog:
    """What all runs in one database have yet to store."""

    def __init__(self, database: WriteBehindDatabase, report: Callable[[Exception], None]) -> None:
        self.database = database
        self.report = report
        self.recorders: set[LateRecorder] = set()
        self.cut_short: deque[Callable[[], None]] = deque(maxlen=1_000)
        """Jobs that mark a run as incomplete, for when the database can be written again."""


class LateRecorder(Recorder):
    """The history learns of an event at once. The database serves no reader before it has it."""

    def __init__(
        self, resources: Resources, run_id: str, history: History, backlog: Backlog
    ) -> None:
        super().__init__(resources, run_id, history)
        self.unstored: deque[Batch] = deque()
        self.failure: Exception | None = None
        """Why nothing more of this run is stored."""
        self.is_running: Callable[[], bool] = lambda: False
        self.position = ""
        """Where the program's thread now is. The next turn finds this run by it."""
        self.is_in_turn = False
        """While it is, no other graphstep may move the run."""
        self._backlog = backlog
        self._is_claimed = False
        self._stored_upto = history.last_seq

    @property
    def needs_time(self) -> bool:
        """Whether the program should give way to the writer for a moment."""
        return self._behind > _BUSY and not self._backlog.database.is_stalled

    @property
    def _behind(self) -> int:
        return len(self.unstored) + len(self._backlog.recorders)

    @property
    def _has_more(self) -> bool:
        """A turn hands its last step over before it ends, so these are asked in this order."""
        return self.is_in_turn or bool(self.unstored)

    def flush(self) -> None:
        batch = self.take()
        if self.failure or not (batch.events or batch.work):
            return
        for event, _ in batch.events:
            self._history.add(event)
        self.unstored.append(batch)
        self._backlog.recorders.add(self)
        self._backlog.database.later(self._store)
        if self._backlog.database.is_stalled and self._behind > _MOST:
            name = self._backlog.database.name
            self.fail(UnavailableError(f"The database {name} has taken no writes for long."))

    def end_turn(self) -> None:
        self.take()
        self.is_in_turn, self.is_running = False, lambda: False
        self._backlog.database.later(self._store, urgent=bool(self.position))

    def fail(self, error: Exception) -> None:
        """Store nothing more. The run keeps what it has, and says that it is incomplete."""
        if self.failure is None:
            self.failure = error
            self._backlog.report(error)
            self._backlog.database.later(self._store)

    def _store(self) -> None:
        self._backlog.recorders.discard(self)
        batches = [self.unstored.popleft() for _ in range(len(self.unstored))]
        database = self._backlog.database
        try:
            # A run that is stored as running, and has no claim, is taken for a dead program's.
            if self._has_more and not (self._is_claimed or self.failure):
                self._is_claimed = database.claim(self.run_id)
            if batches and not isinstance(self.failure, GraphstepError):
                self._write(batches)
        except Exception as error:
            self.fail(error)
        if self.failure and self._mark_incomplete not in self._backlog.cut_short:
            self._backlog.cut_short.append(self._mark_incomplete)
        if self._is_claimed and (self.failure or not self._has_more):
            self._is_claimed = False
            database.give_up(self.run_id)
        with suppress(GraphstepError):
            while self._backlog.cut_short and not isinstance(self.failure, UnavailableError):
                self._backlog.cut_short[0]()
                self._backlog.cut_short.popleft()

    def _write(self, batches: list[Batch]) -> None:
        last = batches[-1]
        is_moving = self._is_claimed and (self.is_running() or self.unstored)
        status: Status = "running" if last.status == "paused" and is_moving else last.status
        whole = Batch(
            batches[0].after,
            [event for batch in batches for event in batch.events],
            [job for batch in batches for job in batch.work],
            [value for batch in batches for value in batch.values],
            status,
            last.steps,
        )
        if self.position:
            whole.work.append(lambda: self._resources.runs.set_position(self.run_id, self.position))
        self.write(whole)
        self._stored_upto = whole.after + len(whole.events)
        if not self.is_in_turn or status not in ("running", "paused"):
            self._resources.keep_latest(self.run_id)

    def _mark_incomplete(self) -> None:
        resources, seq = self._resources, self._stored_upto
        with resources.database.transaction():
            if resources.journal.last_seq(self.run_id) == seq and resources.runs.has(self.run_id):
                cause = summary(self.failure, resources.codec.secrets.scrub) if self.failure else ""
                text = f"The program went on, but its recording ends here. {cause}"
                resources.runs.cut_short(self.run_id, text, time.time())
                resources.runs.set_position(self.run_id, "")
