"""LangGraph's tasks, and the hooks that make each wait for its turn."""

from __future__ import annotations

import concurrent.futures
import dataclasses
import inspect
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import CellType, FunctionType
from typing import Any, cast

from langgraph._internal._constants import (
    CONF,
    CONFIG_KEY_CALL,
    CONFIG_KEY_CHECKPOINT_NS,
    CONFIG_KEY_SCRATCHPAD,
    NS_SEP,
    PUSH,
    RETURN,
    TASKS,
)
from langgraph._internal._runnable import RunnableCallable, RunnableSeq
from langgraph.constants import START
from langgraph.errors import GraphInterrupt
from langgraph.pregel import Pregel, _retry
from langgraph.types import Interrupt, PregelExecutableTask, RetryPolicy, Send

from graphstep.compat.listening import TaskFollower, task_follower
from graphstep.compat.watching import TaskWatch, current

# LangGraph keeps a key that begins like its own out of checkpoints, traces and streams.
CONFIG_KEY = "__pregel_graphstep_task"


class PregelTask:
    """One of LangGraph's tasks, as the engine may see it."""

    watch: TaskWatch

    def __init__(self, task: PregelExecutableTask) -> None:
        # Not the task itself: its config leads here, and that cycle would keep states alive.
        self.id = task.id
        self.name = task.name
        self.input = task.input
        self.superstep: int = task.config.get("metadata", {}).get("langgraph_step", 0)
        self.position = repr(task.path)
        self.is_entry = task.name == START
        self.is_call = task.path[0] == PUSH and task.path[-1] is True
        self.is_send = task.path[0] == PUSH and len(task.path) == 3
        self.send_index = task.path[1] if self.is_send else None
        self.is_pushed = tuple(task.triggers) == (PUSH,)
        """No edge of its own triggered it: it is a `Send`, a call or an error handler."""
        self.is_subgraph = isinstance(getattr(task.proc, "steps", [None])[0], Pregel)
        self.callbacks = task.config.get("callbacks")
        self._proc = task.proc
        self.namespace: str = task.config[CONF][CONFIG_KEY_CHECKPOINT_NS]
        self.writes: Sequence[tuple[str, Any]] = task.writes
        self.cached: Sequence[tuple[str, Any]] | None = None
        self.is_settled = False
        """LangGraph has used its cached writes already, so it is recorded and never waits."""
        self.output: tuple[Any] | None = None
        """What the user has it return, instead of running it."""
        self.asked: Sequence[Interrupt] = ()
        """What it asked before the run was reopened, to ask again without running."""
        self.returned: object = None
        """What its code returned, once that has run to its end."""
        self.has_retry_policy = False
        self.last_call: PregelTask | None = None
        self._answers: list[Any] = task.config[CONF][CONFIG_KEY_SCRATCHPAD].resume

    @property
    def ordinal(self) -> str:
        """This is empty in the first subgraph that a task calls, then `1`, `2` and so on."""
        return next(filter(str.isdigit, self.namespace.split(NS_SEP)[-2:-1]), "")

    def give_answers(self, answers: Sequence[Any]) -> None:
        """Set what the task's `interrupt()` calls return, in order."""
        self._answers[:] = answers

    def give_output(self, output: Any) -> None:
        self.output, self.cached = (output,), None

    def variables_from(self, caller: PregelTask) -> list[CellType]:
        """For a `@task` that is defined inside its caller, the caller's variables that it uses."""
        inner, outer = self._function(), caller._function()
        if not (inner and outer and inner.__qualname__.startswith(f"{outer.__qualname__}.")):
            return []
        further_out = set(map(id, outer.__closure__ or ()))
        return [cell for cell in inner.__closure__ or () if id(cell) not in further_out]

    def arguments_by_name(self) -> dict[str, Any]:
        """What a `@task` was called with. What has no name of its own is under `args`."""
        arguments, options = self.input
        code = function.__code__ if (function := self._function()) else None
        names = code.co_varnames[: code.co_argcount] if code else ()
        rest = {"args": list(arguments[len(names) :])} if len(arguments) > len(names) else {}
        return {**dict(zip(names, arguments, strict=False)), **rest, **options}

    def _function(self) -> FunctionType | None:
        step = getattr(self._proc, "steps", [self._proc])[0]
        found = getattr(step, "func", None) or getattr(step, "afunc", None)
        found = inspect.unwrap(found) if callable(found) else None
        return found if isinstance(found, FunctionType) else None

    def targets(self, triggers: Mapping[str, Sequence[str]]) -> list[str]:
        """The nodes that its writes lead to."""
        found: list[str] = []
        for channel, value in self.writes:
            if channel == TASKS and isinstance(value, Send):
                found.append(value.node)
            else:
                found.extend(triggers.get(channel, ()))
        return list(dict.fromkeys(found))

    def let_go(self) -> None:
        """Drop the state that it was given, which a long run must not pile up."""
        self.input = self.returned = self.callbacks = self.cached = self.last_call = None
        self.writes = ()


def watched(task: PregelExecutableTask) -> PregelTask | None:
    """The task's own watch. A config also inherits that of the task around it."""
    found: PregelTask | None = task.config[CONF].get(CONFIG_KEY)
    return found if found is not None and found.id == task.id else None


def run_with_retry(
    task: PregelExecutableTask,
    retry_policy: Sequence[RetryPolicy] | None,
    configurable: dict[str, Any] | None = None,
) -> Any:
    if (ours := watched(task)) is None:
        if follower := task_follower():
            with follower.task(heard := PregelTask(task)):
                if heard.cached is not None:
                    return _without_running(task, heard)
                return _retry.run_with_retry(task, retry_policy, configurable)
        try:
            return _retry.run_with_retry(task, retry_policy, configurable)
        except BaseException as error:  # An unwatched graph's traceback has no frame of ours.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
    ours.watch.wait()
    if ours.asked or ours.cached is not None:
        return _without_running(task, ours)
    if configurable:
        configurable = {CONFIG_KEY_CALL: _noting_waits(configurable[CONFIG_KEY_CALL], ours)}
    run: Callable[..., Any] = _retry.run_with_retry  # It is annotated as returning nothing.
    with _inside(ours):
        ours.returned = output = run(_prepared(task, retry_policy, ours), None, configurable)
        return output


def arun_with_retry(
    task: PregelExecutableTask, retry_policy: Sequence[RetryPolicy] | None, **options: Any
) -> Awaitable[Any]:
    if (ours := watched(task)) is None:
        if follower := task_follower():
            return _arun_followed(task, follower, retry_policy, options)
        return _retry.arun_with_retry(task, retry_policy, **options)
    return _arun_watched(task, ours, retry_policy, options)


async def _arun_followed(
    task: PregelExecutableTask,
    follower: TaskFollower,
    retry_policy: Sequence[RetryPolicy] | None,
    options: dict[str, Any],
) -> Any:
    with follower.task(heard := PregelTask(task)):
        if heard.cached is not None:
            return _without_running(task, heard)
        return await _retry.arun_with_retry(task, retry_policy, **options)


async def _arun_watched(
    task: PregelExecutableTask,
    ours: PregelTask,
    retry_policy: Sequence[RetryPolicy] | None,
    options: dict[str, Any],
) -> Any:
    await ours.watch.await_turn()
    if ours.asked or ours.cached is not None:
        return _without_running(task, ours)
    run: Callable[..., Awaitable[Any]] = _retry.arun_with_retry
    with _inside(ours):
        ours.returned = output = await run(_prepared(task, retry_policy, ours), None, **options)
        return output


@contextmanager
def _inside(task: PregelTask) -> Iterator[None]:
    token = current.set(task.watch)
    try:
        yield
    finally:
        current.reset(token)


def _without_running(task: PregelExecutableTask, ours: PregelTask) -> Any:
    if ours.asked:
        raise GraphInterrupt(ours.asked)
    task.writes.extend(ours.cached or ())
    return dict(task.writes).get(RETURN)


def _prepared(
    task: PregelExecutableTask, default: Sequence[RetryPolicy] | None, ours: PregelTask
) -> PregelExecutableTask:
    """The task as it is to run: reporting its retries, or with the user's output for its code."""
    if (output := ours.output) is not None:
        node = RunnableCallable(lambda _: output[0], trace=False, recurse=False)
        return dataclasses.replace(task, proc=RunnableSeq(node, *cast(Any, task.proc).steps[1:]))

    def noting(policy: RetryPolicy) -> RetryPolicy:
        def retry_on(error: Exception) -> bool:
            applies = _retry._should_retry_on(policy, error)
            if applies:
                ours.watch.retried(error)
            return applies

        return policy._replace(retry_on=retry_on)

    policies = task.retry_policy or default
    if not policies:
        return task
    ours.has_retry_policy = True
    return dataclasses.replace(task, retry_policy=[noting(policy) for policy in policies])


def _noting_waits(call: Callable[..., Any], caller: PregelTask) -> Callable[..., Any]:
    """Tell the gate when a caller waits for its `@task`, and keep pauses off its time-out."""

    def noting(*arguments: Any, **options: Any) -> Any:
        future = cast("concurrent.futures.Future[Any]", call(*arguments, **options))
        called, result = caller.last_call, future.result

        def noted_result(timeout: float | None = None) -> Any:
            if called is not None:
                caller.watch.blocks_on(called.watch)
            if timeout is None:
                try:
                    return result()
                finally:
                    caller.watch.goes_on()
            deadline = time.monotonic() + timeout - caller.watch.held_seconds()
            while not future.done():
                left = deadline + caller.watch.held_seconds() - time.monotonic()
                if left <= 0:
                    break
                concurrent.futures.wait([future], max(left, 0.01))
            return result(0)

        future.result = noted_result  # type: ignore[method-assign]
        return future

    return noting
