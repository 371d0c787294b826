"""Puts our hooks in place while something is watched, and removes them afterwards.

Each passes straight through for a graph that is not watched. docs/architecture.md lists them.
"""

from __future__ import annotations

import asyncio
import contextvars
import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.pregel import _retry, _runner
from langgraph.pregel._loop import AsyncPregelLoop, SyncPregelLoop

from graphstep.compat import program_loop, tasks
from graphstep.compat.calls import hook_calls
from graphstep.compat.loop import WatchedAsyncLoop, WatchedLoop, WatchedSyncLoop, enclosing_task
from graphstep.compat.patching import Function, Patches
from graphstep.compat.runner import WatchedRunner
from graphstep.compat.watching import Caller, current, starting, watching

_LEAST_DELAY = 0.005

more_hooks: list[Callable[[Patches], None]] = []
"""The hooks that need the engine. Each is put in place and removed along with the others."""


class _Installed:
    lock = threading.RLock()
    users = 0
    patches = Patches()


@contextmanager
def installed() -> Iterator[None]:
    """Keep LangGraph and LangChain hooked. The last such block to end, on any thread, unhooks."""
    try:
        with _Installed.lock:
            _Installed.users += 1
            if _Installed.users == 1:
                _install(_Installed.patches)
        yield
    finally:
        with _Installed.lock:
            _Installed.users -= 1
            if not _Installed.users:
                _Installed.patches.undo()


def begin(caller: Caller) -> None:
    """Make the next graph that this context invokes the root of a watched run."""
    var_child_runnable_config.set(None)
    current.set(caller)


def before_threads_are_joined(callback: Callable[[], None]) -> None:
    """`atexit` is too late to wake a parked thread: Python first waits for it."""
    threading._register_atexit(callback)  # type: ignore[attr-defined]


def _install(patches: Patches) -> None:
    for loop in (SyncPregelLoop, AsyncPregelLoop):
        patches.hook(loop, "__init__", _loop_init, lambda: True)
    patches.hook(_runner.PregelRunner, "__init__", _runner_init, lambda: True)
    patches.replace(_runner, "run_with_retry", tasks.run_with_retry)
    patches.replace(_runner, "arun_with_retry", tasks.arun_with_retry)
    if scope := getattr(_retry, "_TimedAttemptScope", None):
        patches.hook(scope, "wait_for_idle_timeout", _idle_timeout, watching)
    patches.hook(asyncio.BaseEventLoop, "call_at", _pausing_timer, current.get)
    hook_calls(patches)
    for hook in more_hooks:
        hook(patches)


def _loop_init(plain: Function) -> Function:
    """A loop that is watched becomes one of our subclass, so LangGraph's names stay its own."""

    def init(self: Any, input: Any, **options: Any) -> None:
        is_async = isinstance(self, AsyncPregelLoop)
        if isinstance(self, WatchedLoop):
            plain(self, input, **options)
        elif caller := starting() or enclosing_task(options["config"]):
            self.__class__ = _loop_class(caller, is_async=is_async)
            self.__init__(input, caller=caller, **options)
        else:
            plain(self, input, **options)
            program_loop.offer(self)

    return init


def _loop_class(caller: Caller, *, is_async: bool) -> type[WatchedLoop]:
    if caller.saver is None:
        return program_loop.ProgramAsyncLoop if is_async else program_loop.ProgramSyncLoop
    return WatchedAsyncLoop if is_async else WatchedSyncLoop


def _runner_init(plain: Function) -> Function:
    def init(self: Any, **options: Any) -> None:
        plain(self, **options)
        loop = getattr(options["put_writes"](), "__self__", None)
        if isinstance(loop, WatchedLoop):
            self.__class__ = WatchedRunner
            self.report_to(loop.frame, is_async=loop.is_async)

    return init


def _idle_timeout(plain: Function) -> Function:
    async def wait_for_idle_timeout(self: Any, idle_timeout_s: float) -> None:
        def postpone(seconds: float) -> None:
            self._last_progress += seconds

        if caller := watching():
            caller.on_wake(postpone)
        await plain(self, idle_timeout_s)

    return wait_for_idle_timeout


def _pausing_timer(plain: Function) -> Function:
    """A timer that a watched task sets leaves out the time for which that task is held."""

    def call_at(
        self: asyncio.BaseEventLoop,
        when: float,
        callback: Function,
        *args: Any,
        context: contextvars.Context | None = None,
    ) -> Any:
        caller = current.get() if context is None else context.get(current)
        schedule = functools.partial(plain, self, context=context)
        if caller is None:
            return schedule(when, callback, *args)
        held_before = caller.held_seconds()

        def fire() -> None:
            if handle.cancelled():
                return
            early = when + caller.held_seconds() - held_before - self.time()
            if early > _LEAST_DELAY:
                schedule(self.time() + early, fire)
            else:
                callback(*args)

        handle = schedule(when, fire)
        return handle

    return call_at
