"""A turn: one invocation that a program makes itself, followed as an execution of a run."""

from __future__ import annotations

import asyncio
import concurrent.futures
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from langgraph.errors import GraphInterrupt

from graphstep.common.blocking import may_block
from graphstep.compat import hooks
from graphstep.compat.loop import WatchedLoop
from graphstep.compat.store_calls import hook_stores
from graphstep.engine.driver import Driver
from graphstep.engine.execution import Execution
from graphstep.engine.frame import Frame, open_root
from graphstep.engine.stack import FrameScope
from graphstep.engine.watching.late_recorder import LateRecorder
from graphstep.engine.watching.store_use import hear_store

_GIVE_WAY_SECONDS = 0.005
_LEFT = {
    GeneratorExit: "The program stopped reading this invocation's stream here.",
    asyncio.CancelledError: "The program cancelled this invocation here.",
    concurrent.futures.CancelledError: "The program cancelled this invocation here.",
    KeyboardInterrupt: "The program was interrupted here.",
}

hooks.more_hooks.append(lambda patches: hook_stores(patches, hear_store))


class Turn(Execution):
    """It looks on. Nothing that goes wrong in it reaches the program."""

    recorder: LateRecorder

    def __init__(self, driver: Driver, recorder: LateRecorder) -> None:
        super().__init__(
            driver.resources,
            driver.history,
            recorder,
            driver.monitor,
            driver.settings,
            driver.answers(),
        )
        self.position_of: Callable[[str], str] = lambda checkpoint_id: ""
        self.on_first_step: Callable[[], None] | None = None
        self.on_end: Callable[[], None] = lambda: None
        self._hooks = hooks.installed()

    @property
    def saver(self) -> None:
        return None

    @property
    def is_held(self) -> bool:
        """Whether it does nothing more until it is given a command."""
        with self.monitor:  # Without it, a task may be seen at the gate as it passes through.
            return not self.over and bool(self.gate.waiting) and self.gate.is_held

    def open_frame(self, loop: WatchedLoop) -> Frame:
        self._hooks.__enter__()  # It may outlast the watcher.
        self.recorder.is_in_turn = True
        self.recorder.is_running = self._is_running
        return open_root(self, loop)

    def _is_running(self) -> bool:
        """The writer asks without the monitor, and may see a task that only passes the gate."""
        gate, goal = self.gate, self.gate.goal
        return gate.root.unheld or bool(goal and goal.within is gate.root) or not gate.is_held

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            with may_block():
                yield
        except Exception as error:
            self.crash(error)

    def store_version(self) -> int:
        return 0  # The program writes to its own store, and nothing to ours.

    def seconds_before_task(self, *, is_async: bool) -> float:
        return _GIVE_WAY_SECONDS if self.recorder.needs_time else 0.0

    def flush(self) -> None:
        if self.over or self.is_on_trial:
            return
        if self.root:
            self.recorder.position = self.position_of(self.root.loop.checkpoint["id"])
        self.recorder.flush()
        if self.recorder.failure:
            self.crash(self.recorder.failure)
        elif announce := self.on_first_step:
            self.on_first_step = None
            announce()

    def crash(self, error: Exception) -> None:
        with self.monitor:
            self.recorder.fail(error)
            self.over = True
            self.let_go()

    def release(self) -> None:
        """Its threads are the program's."""

    def let_go(self) -> None:
        """Have it run to its end, whatever breakpoints it meets."""
        with self.monitor:
            self.gate.goal, self.gate.root.unheld = None, True
            self.gate.admit(list(self.gate.waiting))
            self.monitor.changed()

    def left(self, frame: FrameScope, error: BaseException | None) -> None:
        if frame.caller:
            super().left(frame, error)
        else:
            self.end(error or frame.loop.coming_error)

    def end(self, error: BaseException | None) -> None:
        with self.monitor:
            with self.guarded():
                self.conclude(None if isinstance(error, GraphInterrupt) else error)
            if self.error:
                self.recorder.fail(self.error)
            self.over, self.error = True, None
            self.recorder.end_turn()
            self.future.set_result(None)
            self.monitor.changed()
            self._hooks.__exit__(None, None, None)
            self.on_end()

    def _record_end(self, error: BaseException | None) -> None:
        why = next((text for kind, text in _LEFT.items() if isinstance(error, kind)), None)
        # A reader that leaves at the last chunk, or at a question, has missed nothing.
        if why and not (self.interrupts or (self.root and self.root.loop.is_done)):
            self.recorder.notice(why)
            self.recorder.add("end", {"status": "stopped"})
        else:
            super()._record_end(None if why else error)
