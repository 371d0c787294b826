"""Puts our hooks in place. Each passes straight through for a graph that is not watched."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.pregel import _retry, _runner, main

from graphstep.compat import tasks
from graphstep.compat.calls import hook_calls
from graphstep.compat.loop import WatchedAsyncLoop, WatchedLoop, WatchedSyncLoop, enclosing_task
from graphstep.compat.runner import WatchedRunner
from graphstep.compat.watching import Caller, current, starting, watching

_installing = threading.Lock()


def install(at_exit: Callable[[], None]) -> None:
    """Hook LangGraph, once in a process."""
    with _installing:
        if vars(_runner)["run_with_retry"] is not tasks.run_with_retry:
            _install(at_exit)


def _install(at_exit: Callable[[], None]) -> None:
    names = vars(main)
    names["SyncPregelLoop"] = _loop(names["SyncPregelLoop"], WatchedSyncLoop)
    names["AsyncPregelLoop"] = _loop(names["AsyncPregelLoop"], WatchedAsyncLoop)
    names["PregelRunner"] = _runner_for(names["PregelRunner"])
    vars(_runner).update(run_with_retry=tasks.run_with_retry, arun_with_retry=tasks.arun_with_retry)
    _hook_idle_timeout()
    hook_calls()
    # `atexit` is too late: Python first joins the pool threads, and one may be parked.
    threading._register_atexit(at_exit)  # type: ignore[attr-defined]


def begin(caller: Caller) -> None:
    """Make the next graph that this context invokes the root of a watched run."""
    var_child_runnable_config.set(None)
    current.set(caller)


def _loop(plain: Callable[..., Any], ours: type[WatchedLoop]) -> Callable[..., Any]:
    def make(input: Any, **options: Any) -> Any:
        caller = starting() or enclosing_task(options["config"])
        return ours(input, caller=caller, **options) if caller else plain(input, **options)

    return make


def _runner_for(plain: Callable[..., Any]) -> Callable[..., Any]:
    def make(**options: Any) -> Any:
        loop = options["put_writes"]().__self__
        if isinstance(loop, WatchedLoop):
            return WatchedRunner(loop.frame, is_async=loop.is_async, **options)
        return plain(**options)

    return make


def _hook_idle_timeout() -> None:
    if not hasattr(_retry, "_TimedAttemptScope"):
        return
    plain = _retry._TimedAttemptScope.wait_for_idle_timeout

    async def wait_for_idle_timeout(self: Any, idle_timeout_s: float) -> None:
        def postpone(seconds: float) -> None:
            self._last_progress += seconds

        if caller := watching():
            caller.on_wake(postpone)
        await plain(self, idle_timeout_s)

    _retry._TimedAttemptScope.wait_for_idle_timeout = wait_for_idle_timeout  # type: ignore[method-assign]
