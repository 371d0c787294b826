"""A database that takes writes without making their author wait."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from graphstep.storage.database import Database

# Steps that follow one another closely then share a transaction.
_GATHER_SECONDS = 0.03
_STALLED_SECONDS = 1.0


class WriteBehindDatabase(Database):
    """A thread of its own does the writes. Whoever uses it sooner does them first.

    So a reader sees all that was handed over, and only a reader ever waits for the disk.
    """

    def __init__(self, where: str | os.PathLike[str]) -> None:
        self._jobs: dict[Callable[[], None], None] = {}
        self._is_in_use = False
        self._working_since: float | None = None
        self._has_jobs, self._is_urgent = threading.Event(), threading.Event()
        super().__init__(where)
        threading.Thread(target=self._serve, name="graphstep-writer", daemon=True).start()

    @property
    def is_stalled(self) -> bool:
        """Whether one write has been waiting for long, as for another program's lock."""
        since = self._working_since
        return since is not None and time.monotonic() - since > _STALLED_SECONDS

    def later(self, job: Callable[[], None], *, urgent: bool = False) -> None:
        """Have a job done once, however often it is asked for meanwhile. It must not raise."""
        self._jobs[job] = None
        if not self._has_jobs.is_set():
            self._has_jobs.set()
        if urgent:
            self._is_urgent.set()

    def wait_written(self, timeout: float) -> bool:
        """Wait for the jobs that were handed over so far, unless the database is stalled."""
        done = threading.Event()
        self.later(done.set, urgent=True)
        return done.wait(0 if self.is_stalled else timeout)

    def close(self) -> None:
        with self.reading():
            super().close()
        self.later(lambda: None, urgent=True)

    @contextmanager
    def reading(self) -> Iterator[Any]:
        with super().reading() as connection:
            was_in_use, self._is_in_use = self._is_in_use, True
            try:
                if not was_in_use:
                    self._do_jobs()
                yield connection
            finally:
                self._is_in_use = was_in_use

    def _do_jobs(self) -> None:
        for job in list(self._jobs):
            del self._jobs[job]
            self._working_since = time.monotonic()
            try:
                job()
            finally:
                self._working_since = None

    def _serve(self) -> None:
        while not self._closed:
            self._has_jobs.wait()
            self._is_urgent.wait(_GATHER_SECONDS)
            self._has_jobs.clear()
            self._is_urgent.clear()
            with self._lock:
                self._is_in_use = True
                self._do_jobs()
                self._is_in_use = False
