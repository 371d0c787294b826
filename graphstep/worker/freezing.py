"""Telling that a worker is frozen: it is alive, but its code keeps Python's interpreter lock."""

from __future__ import annotations

import threading
import time
from concurrent.futures import Future
from typing import Any

from graphstep.errors import WorkerError
from graphstep.worker.transport import PING, Caller

FROZEN = (
    "A node is in a long computation that lets nothing else in its process run."
    " Wait for it, or press Stop."
)


class FrozenError(WorkerError):
    """A call got no answer, since the worker is frozen."""

    def __init__(self) -> None:
        super().__init__(FROZEN)


class Pulse:
    """Measures a worker's silence by pings, of which at most one is on its way at a time."""

    def __init__(self, worker: Caller) -> None:
        self._worker = worker
        self._lock = threading.Lock()
        self._ping: Future[Any] | None = None
        self._sent = 0.0

    def ping(self) -> Future[Any]:
        """The ping that is unanswered, or else a new one."""
        with self._lock:
            if self._ping is None or self._ping.done():
                self._ping, self._sent = self._worker.request(PING), time.monotonic()
            return self._ping

    def silence(self) -> float:
        """For how many seconds a ping has been unanswered."""
        with self._lock:
            is_waiting = self._ping is not None and not self._ping.done()
            return time.monotonic() - self._sent if is_waiting else 0.0
