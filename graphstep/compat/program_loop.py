"""The superstep loop of a graph that a program has invoked itself.

It keeps its checkpointer, durability and cache, and uses them as it always does. The engine is
told of each task, may make it wait, and gets a copy of all that a checkpointer would be given.
"""

from __future__ import annotations

import concurrent.futures
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self

from langgraph._internal._constants import CONF
from langgraph.pregel._loop import AsyncPregelLoop, PregelLoop, SyncPregelLoop
from langgraph.types import PregelExecutableTask

from graphstep.compat.invocations import Invocation
from graphstep.compat.loop import WatchedAsyncLoop, WatchedLoop, WatchedSyncLoop
from graphstep.compat.tasks import CONFIG_KEY, PregelTask
from graphstep.compat.watching import Caller, Halted
from graphstep.errors import RunStateError


class Adopter(Protocol):
    """Whoever records the graphs that the program invokes. No method may raise."""

    def adopt(self, invocation: Invocation, take_over: Callable[[Caller], None]) -> None:
        """Call `take_over` with the invocation's caller, or leave it to run unwatched."""

    async def aadopt(self, invocation: Invocation, take_over: Callable[[Caller], None]) -> None: ...

    def ended(self) -> None:
        """A sync invocation is about to return."""


adopters: list[Adopter] = []
"""The last of them gets each invocation."""


def offer(loop: Any) -> None:
    """Have a root loop that nothing watches adopted, once it has taken its input."""
    if not loop.is_nested and (latest := adopters[-1:]):
        loop.__class__ = _ArrivingAsync if isinstance(loop, AsyncPregelLoop) else _ArrivingSync
        loop.adopter = latest[0]


class _ProgramLoop(WatchedLoop):
    """What the sync and the async loop of a program share."""

    def put_writes(self, task_id: str, writes: Any, **options: Any) -> None:
        super(WatchedLoop, self).put_writes(task_id, writes, **options)
        self._copy_writes(task_id, writes)

    def _begin_superstep(self, due: Sequence[Any], hits: Sequence[Any]) -> None:
        self._ticked = False
        if not self._has_run:
            self._has_run, waiting = True, {task.id for task in due}
            for task in self.tasks.values():
                if task.id not in waiting:
                    self.frame.finished_earlier(PregelTask(task))
        cached_first = sorted(due, key=lambda task: not task.writes)
        self.frame.reached([self._adopt(task) for task in cached_first], go_on=True)
        for task in hits:
            self._end_at_once(task)

    def _due(self) -> list[PregelExecutableTask]:
        return [task for task in self.tasks.values() if not task.writes] if self._ticked else []

    def _adopt(self, task: PregelExecutableTask) -> PregelTask:
        ours = task.config[CONF][CONFIG_KEY] = PregelTask(task)
        if task.writes:
            ours.cached, ours.is_settled = list(task.writes), True
        return ours

    def _join(self, task: PregelExecutableTask, cause: PregelExecutableTask) -> None:
        if not task.writes or task.id in self._cache_hits:
            super()._join(task, cause)
            if task.writes:
                self._end_at_once(task)
        else:
            self.frame.finished_earlier(PregelTask(task))

    def _end_at_once(self, task: PregelExecutableTask) -> None:
        """LangGraph has found its writes in the cache, and will not run it."""
        self._copy_writes(task.id, task.writes)
        task.config[CONF][CONFIG_KEY].watch.finish(None)

    _has_run = False
    _cache_hits: frozenset[str] = frozenset()


class ProgramSyncLoop(_ProgramLoop, WatchedSyncLoop):
    def __exit__(self, *error: Any) -> bool | None:
        # The reader of a stream has left. LangGraph still runs the tasks that wait for a thread.
        if error[0] is GeneratorExit and self.frame.let_finish():
            concurrent.futures.wait(list(self._unended))
        return super().__exit__(*error)

    def match_cached_writes(self) -> Sequence[PregelExecutableTask]:
        due, hits = self._due(), SyncPregelLoop.match_cached_writes(self)
        self._cache_hits = frozenset(task.id for task in hits)
        if self._ticked:
            self._begin_superstep(due, hits)
        return hits

    def accept_push(self, task: PregelExecutableTask, write_idx: int, call: Any = None) -> Any:
        if pushed := SyncPregelLoop.accept_push(self, task, write_idx, call):
            self._join(pushed, task)
        return pushed


class ProgramAsyncLoop(_ProgramLoop, WatchedAsyncLoop):
    async def amatch_cached_writes(self) -> Sequence[PregelExecutableTask]:
        due, hits = self._due(), await AsyncPregelLoop.amatch_cached_writes(self)
        self._cache_hits = frozenset(task.id for task in hits)
        if self._ticked:
            self._begin_superstep(due, hits)
        return hits

    async def aaccept_push(
        self, task: PregelExecutableTask, write_idx: int, call: Any = None
    ) -> Any:
        if pushed := await AsyncPregelLoop.aaccept_push(self, task, write_idx, call):
            self._join(pushed, task)
        return pushed


def _taking_over(loop: Any, ours: type[_ProgramLoop]) -> Callable[[Caller], None]:
    def take_over(caller: Caller) -> None:
        plain, loop.__class__ = loop.__class__, ours
        try:
            loop.watch_for(caller)
            loop.frame = caller.open_frame(loop)
            if loop.checkpoint["id"] != loop.checkpoint_id_saved:
                loop.copy_checkpoint()
            loop.frame.loaded()
        except BaseException:
            loop.__class__ = plain
            raise
        loop.submit = vars(loop).pop("submit")

    return take_over


def _explain_stop(error: BaseException | None) -> None:
    """What unwinds a stopped run is no `Exception`, and a server would not survive it."""
    if isinstance(error, Halted):
        raise RunStateError("This invocation was stopped from graphstep.") from None


class _Arriving(PregelLoop):
    """A plain loop until it has taken its input.

    `with` looks up the exit before it enters, so its exit stays that of the adopted loop.
    """

    adopter: Adopter

    def _first(self, **options: Any) -> set[str] | None:
        self.parent_of_read = self.prev_checkpoint_config
        return super()._first(**options)


class _ArrivingSync(_Arriving, SyncPregelLoop):
    def __enter__(self) -> Self:
        super().__enter__()
        try:
            self.adopter.adopt(Invocation(self), _taking_over(self, ProgramSyncLoop))
        except BaseException as error:  # Ctrl+C
            _ArrivingSync.__exit__(self, type(error), error, error.__traceback__)
            raise
        return self

    def __exit__(self: Any, *error: Any) -> bool | None:
        kind = ProgramSyncLoop if isinstance(self, WatchedLoop) else SyncPregelLoop
        try:
            is_handled = kind.__exit__(self, *error)
        finally:
            self.adopter.ended()
        _explain_stop(error[1])
        return is_handled


class _ArrivingAsync(_Arriving, AsyncPregelLoop):
    async def __aenter__(self) -> Self:
        await super().__aenter__()
        try:
            await self.adopter.aadopt(Invocation(self), _taking_over(self, ProgramAsyncLoop))
        except BaseException as error:  # Its task was cancelled.
            await _ArrivingAsync.__aexit__(self, type(error), error, error.__traceback__)
            raise
        return self

    async def __aexit__(self: Any, *error: Any) -> bool | None:
        kind = ProgramAsyncLoop if isinstance(self, WatchedLoop) else AsyncPregelLoop
        is_handled = await kind.__aexit__(self, *error)
        _explain_stop(error[1])
        return is_handled
