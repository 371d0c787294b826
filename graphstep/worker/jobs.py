"""Background jobs: work that goes on after the call that began it has returned."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, Self, TypeVar

from graphstep.errors import GraphstepError

_log = logging.getLogger(__name__)


class Job:
    """Does its work on a thread of its own, which the process does not wait for at exit.

    `outcome` gets the work's result or its error. An error that is not one of ours is logged
    too, because nobody may come to ask for it.
    """

    def __init__(self, work: Callable[[], object]) -> None:
        self.outcome: Future[object] = Future()
        self._work = work

    def start(self) -> Self:
        threading.Thread(target=self._run, name="graphstep-job", daemon=True).start()
        return self

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for the job's end, for so long at most, and say whether it has come."""
        return bool(wait([self.outcome], seconds).done)

    @property
    def is_over(self) -> bool:
        return self.outcome.done()

    def _run(self) -> None:
        work = self._work
        del self._work  # A job that is kept for its outcome must not keep a graph alive.
        try:
            result = work()
        except BaseException as error:
            if not isinstance(error, GraphstepError):
                _log.exception("A background job failed")
            self.outcome.set_exception(error)
        else:
            self.outcome.set_result(result)


_Job = TypeVar("_Job", bound=Job)


class Jobs(Generic[_Job]):
    """A service's jobs by their ids. Any thread may use it."""

    def __init__(self) -> None:
        self._jobs: dict[str, _Job] = {}
        self._lock = threading.Lock()

    def start(self, job_id: str, job: _Job) -> None:
        """Start a job, and keep it in place of any other of that id."""
        with self._lock:
            self._jobs[job_id] = job.start()

    def get(self, job_id: str) -> _Job | None:
        with self._lock:
            return self._jobs.get(job_id)

    def items(self) -> list[tuple[str, _Job]]:
        """The ids and the jobs, the oldest first."""
        with self._lock:
            return list(self._jobs.items())

    def forget(self, job_id: str) -> None:
        with self._lock:
            self._jobs.pop(job_id, None)

    @property
    def at_work(self) -> int:
        """The number of jobs that are not over."""
        return sum(not job.is_over for _, job in self.items())
