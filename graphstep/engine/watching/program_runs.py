"""The runs of one watched process: those in memory, and the database that holds them all."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from graphstep.common.secrets import scrubbed_logger
from graphstep.compat.invocations import Invocation
from graphstep.engine.origin import this_program
from graphstep.engine.watching.late_recorder import Backlog
from graphstep.engine.watching.program_run import ProgramRun, position
from graphstep.errors import NotFoundError, UnavailableError
from graphstep.storage.codec import Codec
from graphstep.storage.lineage import lineage
from graphstep.storage.retention import drop_oldest
from graphstep.storage.runs import Runs
from graphstep.storage.stock import set_up_stock
from graphstep.storage.write_behind import WriteBehindDatabase

RECENT_RUNS = 100
"""How many runs keep their live objects, besides those that are under way."""

_RETRY_SECONDS = 5.0
# Another process of the same server may be just storing the turn before.
_SEARCH_PAUSES = (0.0, 0.03, 0.06)

_log = scrubbed_logger("graphstep")


class ProgramRuns:
    def __init__(
        self,
        where: Path | str,
        project: str,
        origin: str | None,
        keep: int,
        report: Callable[[Exception], None],
    ) -> None:
        self._where, self._project, self._origin = where, project, origin
        self._keep, self._report = keep, report
        self._backlog: Backlog | None = None
        self._opening = threading.Lock()
        self._next_try = 0.0
        self._lock = threading.RLock()
        self._recent: dict[str, ProgramRun] = {}
        """By id, the longest unused first."""
        self._live: set[ProgramRun] = set()
        self._shapes: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        self._made = 0
        self._has_dropped = self._is_closing = False

    @property
    def is_open(self) -> bool:
        return self._backlog is not None

    @property
    def is_stalled(self) -> bool:
        """Whether the program would wait in vain for the database."""
        if self._backlog:
            return self._backlog.database.is_stalled
        return time.monotonic() < self._next_try

    def note_slow_opening(self) -> None:
        if not self.is_stalled:
            self._next_try = time.monotonic() + _RETRY_SECONDS

    def database(self) -> WriteBehindDatabase:
        """The first call opens it, and may take long."""
        with self._opening:
            if self._backlog is None:
                database = WriteBehindDatabase(self._where)
                try:
                    set_up_stock(database)
                    _ = Codec(database).keeper.key  # It is in a file.
                except BaseException:
                    database.close()
                    raise
                self._origin = self._origin or this_program()
                self._backlog = Backlog(database, self._report)
            return self._backlog.database

    def wait_written(self, timeout: float) -> bool:
        return self._backlog is None or self._backlog.database.wait_written(timeout)

    def recent(self) -> list[ProgramRun]:
        with self._lock:
            return list(self._recent.values())

    def live(self) -> list[ProgramRun]:
        with self._lock:
            return list(self._live)

    def holder_of(self, run_id: str) -> ProgramRun:
        """The run with this id, or the one that it was forked from."""
        found = self._recent.get(run_id)
        if found is None and self._backlog:
            found = self._recent.get(lineage(self._backlog.database, run_id)[0][0])
        if found is None:
            raise NotFoundError(
                f"This process does not have run {run_id!r}. It keeps its {RECENT_RUNS} latest."
            )
        with self._lock:
            self._recent[found.run.id] = self._recent.pop(found.run.id, found)
        return found

    def earlier_run(self, invocation: Invocation) -> ProgramRun | None:
        """The run that ends where an invocation goes on, if there is one. This reads."""
        if invocation.thread is None or invocation.goes_on_from is None:
            return None
        database = self.database()
        runs = Runs(database)
        # After `update_state`, the thread is one checkpoint further than its run.
        places = [position(invocation, each) for each in invocation.checkpoints_read]
        for pause in _SEARCH_PAUSES:
            time.sleep(pause)
            if run_id := runs.at_position(self._project, places):
                known = self._recent.get(run_id)
                if known in self._live:
                    return None
                runs.end_if_abandoned(runs.card(run_id))
                if database.claim(run_id):
                    try:
                        return self._up_to_date(run_id, known, invocation)
                    finally:
                        database.give_up(run_id)
        return None

    def _up_to_date(
        self, run_id: str, known: ProgramRun | None, invocation: Invocation
    ) -> ProgramRun:
        if not (known and known.is_up_to_date()):
            known = self._new(invocation)
            known.follow_stored(run_id)
        known.run.driver.answers()  # They are read now, and not on the program's thread.
        return known

    def take(self, invocation: Invocation, earlier: ProgramRun | None) -> ProgramRun:
        """The run for an invocation. Two at once on a thread are no turns of one run."""
        with self._lock:
            if earlier is None or self._recent.get(earlier.run.id) in self._live:
                earlier = self._new(invocation)
                earlier.start_following(invocation)
                self._count_new_run()
            self._recent.pop(earlier.run.id, None)
            self._recent[earlier.run.id] = earlier
            self._live.add(earlier)
            return earlier

    def turn_ended(self, run: ProgramRun) -> None:
        run.end_turn()
        with self._lock:
            self._live.discard(run)
            if run.recorder.failure or not run.run.reader.history.snapshots:
                self._recent.pop(run.run.id, None)
            spare = len(self._recent) - len(self._live) - RECENT_RUNS
            for old in list(self._recent.values()) if spare > 0 else ():
                if spare > 0 and old not in self._live and not old.has_paused_forks:
                    del self._recent[old.run.id]
                    spare -= 1
            if self._is_closing and not self._live and self._backlog:
                self._backlog.database.later(self._backlog.database.close, urgent=True)

    def close(self, timeout: float) -> None:
        """Store what is left. The database closes after the last invocation that is under way."""
        with self._lock:
            was_closing, self._is_closing = self._is_closing, True
            is_idle = not self._live
        if was_closing or not self._backlog:
            return
        for run in self.recent():
            run.close()
        database = self._backlog.database
        database.later(self._drop_oldest)
        if is_idle:
            database.later(database.close)
        if not database.wait_written(timeout):
            self._report(UnavailableError(f"The database {database.name} took no more writes."))

    def _new(self, invocation: Invocation) -> ProgramRun:
        assert self._backlog
        run = ProgramRun(invocation, self._backlog, self._project, self._origin or "")
        run.resources.shapes_by_graph = self._shapes
        return run

    def _count_new_run(self) -> None:
        self._made += 1
        if self._backlog and self._made % max(1, self._keep // 100) == 0:
            self._backlog.database.later(self._drop_oldest)

    def _drop_oldest(self) -> None:
        try:
            if drop_oldest(self.database(), self._project, self._keep) and not self._has_dropped:
                self._has_dropped = True
                _log.warning(
                    "graphstep keeps this program's %s latest runs, and now deletes older ones."
                    " Runs that have forks stay.",
                    f"{self._keep:,}",
                )
        except Exception as error:
            self._report(error)
