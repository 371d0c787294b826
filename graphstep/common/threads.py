"""Threads for nodes to run on. `ThreadPoolExecutor` will not do for them.

Python waits for its threads at exit, even for a node that never returns, and its size is
fixed, while any number of tasks may be paused inside their subgraphs.
"""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

_IDLE_SECONDS = 1.0

_jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
_idle = threading.Semaphore(0)


def _forget_threads() -> None:
    """A forked process has none of its parent's threads."""
    global _jobs, _idle
    _jobs, _idle = queue.SimpleQueue(), threading.Semaphore(0)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)


def fulfil_in_thread(future: Future[Any], work: Callable[[], Any]) -> None:
    """Begin the work at once, on a daemon thread, and give its outcome to the future."""
    _jobs.put((future, work))
    if not _idle.acquire(blocking=False):
        threading.Thread(target=_serve, name="graphstep-task", daemon=True).start()


def _serve() -> None:
    while True:
        try:
            fulfil(*_jobs.get(timeout=_IDLE_SECONDS))
            _idle.release()
        except queue.Empty:
            # Unless a job has just been promised this thread.
            if _idle.acquire(blocking=False):
                return


def fulfil(future: Future[Any], work: Callable[[], Any]) -> None:
    """Do the work on this thread, and give its outcome to the future."""
    try:
        result = work()
    except BaseException as error:
        future.set_exception(error)
    else:
        future.set_result(result)
