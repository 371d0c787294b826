"""LangGraph's superstep loop, subclassed to report to the engine and to wait for it.

The loop is LangGraph's own, and runs once from start to end, which is why recursion
budgets and untracked values come out as in a plain `invoke()`.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextvars
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from types import SimpleNamespace
from typing import Any, Protocol, Self, cast

from langgraph._internal._constants import (
    CONF,
    CONFIG_KEY_CHECKPOINT_NS,
    CONFIG_KEY_RESUMING,
    CONFIG_KEY_STREAM,
    ERROR,
    NS_SEP,
)
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.errors import GraphInterrupt, GraphRecursionError
from langgraph.pregel import Pregel
from langgraph.pregel._algo import prepare_next_tasks, task_path_str
from langgraph.pregel._loop import AsyncPregelLoop, PregelLoop, SyncPregelLoop
from langgraph.types import Command, PregelExecutableTask

from graphstep.common.threads import fulfil_in_thread
from graphstep.compat.channels import CONTROL_WRITES, NO_WRITES, storable_specs, whole_checkpoint
from graphstep.compat.optional import error_handlers, takes
from graphstep.compat.streams import StreamTap, collectors, emitting, is_stream_read
from graphstep.compat.tasks import CONFIG_KEY, PregelTask, run_with_retry, watched
from graphstep.compat.watching import Caller

# As many as the thread pool that LangGraph would have used.
_POOL_SIZE = min(32, (os.cpu_count() or 1) + 4)
_CAN_SPARE_CACHE = takes(PregelLoop.put_writes, "cached")


class FrameWatch(Protocol):
    """One invocation of a graph."""

    def loader(self) -> BaseCheckpointSaver[Any]:
        """The saver to read the first checkpoint from."""

    def loaded(self) -> None: ...

    def reached(self, tasks: Sequence[PregelTask], *, go_on: bool) -> None:
        """A superstep boundary, with the tasks that follow it."""

    def joined(self, task: PregelTask, cause: Any) -> None:
        """A task that begins in mid-superstep: a `@task` call, or an error handler."""

    def earlier_error(self, task: PregelTask) -> BaseException | None:
        """How the task failed before the run was reopened, if it did."""

    def finished_earlier(self, task: PregelTask) -> None:
        """A task whose writes the program's own checkpointer has from an earlier invocation."""

    def guarded(self) -> AbstractContextManager[object]:
        """A block whose failure must not fail a program that is only being watched."""

    def save_checkpoint(self, parent_id: str | None, checkpoint: Any, metadata: Any) -> None: ...

    def save_writes(
        self, checkpoint_id: str, writes: Sequence[tuple[str, Any]], task_id: str, path: str
    ) -> None: ...

    def unfinished(self) -> int: ...

    def longest_task(self) -> float: ...

    def let_finish(self) -> bool:
        """Let all tasks that wait for a slot run, unless one has failed. Says whether they will."""

    def abandon(self) -> None:
        """The graph is ending: start no more of its tasks, and hold none that has begun."""

    def close(self, error: BaseException | None) -> None: ...


class WatchedLoop(PregelLoop):
    """What the sync and the async loop share. Its public names are for the engine."""

    is_async: bool
    frame: FrameWatch
    tap: StreamTap | None = None
    """Its stream, unless its caller takes only the last state from that."""
    _ended_tasks: object = None

    def __init__(self, input: Any, *, caller: Caller, **options: Any) -> None:
        given, ours = options["checkpointer"], caller.saver
        has_own_saver = ours is None or not isinstance(given, type(ours) | None)
        if has_own_saver:
            options["checkpointer"] = caller.shield(given)
        else:
            options["checkpointer"] = given or ours
            options["specs"] = storable_specs(options["specs"])
            options["durability"] = "async"
        options["store"] = caller.shield(options["store"])
        super().__init__(input, **options)
        self.watch_for(caller)
        self.has_own_saver = has_own_saver
        self.forgetful = given is None
        self._given_saver = self.checkpointer if has_own_saver else given
        if is_stream_read():
            self.tap = StreamTap(options["stream"])

    def watch_for(self, caller: Caller) -> None:
        """Set up what a plain loop lacks, for one that keeps its own checkpointer."""
        self.graph: Pregel[Any] = cast(Any, self._migrate_checkpoint).__self__
        self.is_programs = caller.saver is None
        """A program has invoked it, or the graph around it, and graphstep only looks on."""
        self.has_own_saver = True
        """It saves as it would unwatched, and the engine gets a copy of each checkpoint."""
        self.forgetful = False
        """Plain LangGraph would not save it. We do, to show it and to reopen it."""
        self.amendments = 0
        """How many `Command`s have changed the state of its present checkpoint."""
        self.resumes = False
        """It goes on where a plain run never stopped."""
        self._has_caught_up = False
        self._unended: set[concurrent.futures.Future[Any]] = set()
        self._working: set[concurrent.futures.Future[Any]] = set()
        self._caller = caller
        self._ticked = False
        self.finished: set[str] = set()
        """The tasks that had finished when the run was left, and must not run again."""

    @property
    def namespace(self) -> str:
        return cast(str, self.config[CONF].get(CONFIG_KEY_CHECKPOINT_NS, ""))

    @property
    def ordinal(self) -> str:
        """Empty for the first subgraph that a task calls, then `1`, `2` and so on."""
        last = self.namespace.rpartition(NS_SEP)[2]
        return last if NS_SEP in self.namespace and last.isdigit() else ""

    @property
    def user_limit(self) -> int | None:
        return self.config.get("max_concurrency") or None

    @property
    def default_limit(self) -> int | None:
        return None if self.is_async else _POOL_SIZE

    @property
    def is_done(self) -> bool:
        # Before 1.2, a loop has no status until it has been entered.
        return getattr(self, "status", None) == "done"

    @property
    def coming_error(self) -> Exception | None:
        """What LangGraph raises only after it has left the loop."""
        if self.status != "out_of_steps":
            return None
        limit = self.config["recursion_limit"]
        return GraphRecursionError(f"Recursion limit of {limit} reached.")

    @property
    def checkpoint_id(self) -> str:
        """Ours for its checkpoint. LangGraph ignores the hyphens when it derives task ids."""
        return self.checkpoint["id"] + "-" * self.amendments

    @property
    def starts_over(self) -> bool:
        """Whether a fork cannot resume it, since it would use a checkpointer of its own there."""
        if not self.is_programs:
            return self.has_own_saver
        return not self.is_nested and self.checkpointer is not None

    @property
    def is_amended(self) -> bool:
        """Whether its input has changed the state that it read, with no new checkpoint."""
        given = self.input
        return isinstance(given, Command) and bool(given.update or given.goto)

    @property
    def took_input(self) -> bool:
        return self.checkpoint_metadata.get("source") == "input"

    def stored_values(self) -> Iterator[tuple[str, Any]]:
        """All that it read from the database, by channel."""
        yield from self.checkpoint["channel_values"].items()
        yield from ((channel, value) for _, channel, value in self.checkpoint_pending_writes)

    def has_collector_beyond(self, task: PregelTask) -> bool:
        """Whether the task that calls this graph gathers its events or its usage."""
        return bool(collectors(self.manager) - collectors(task.callbacks))

    def handler_of(self, task: PregelTask) -> str | None:
        handlers = error_handlers(self.graph)
        return None if task.name in handlers.values() else handlers.get(task.name)

    def set_resuming(self, resuming: bool) -> None:
        """Say whether it goes on from its last checkpoint, or takes its input as new."""
        if resuming:
            self.config[CONF][CONFIG_KEY_RESUMING] = True
        else:
            self.config[CONF].pop(CONFIG_KEY_RESUMING, None)

    def replace_writes(self, task_id: str, writes: Sequence[tuple[str, Any]]) -> None:
        """Let these stand for the task's stored writes to the same channels."""
        channels = {channel for channel, _ in writes}
        self.checkpoint_pending_writes[:] = [
            write
            for write in self.checkpoint_pending_writes
            if write[0] != task_id or write[1] not in channels
        ] + [(task_id, channel, value) for channel, value in writes]

    def copy_checkpoint(self, parent_id: str | None = None) -> None:
        """Give the engine the present checkpoint, complete without any earlier one."""
        with self.frame.guarded():
            copied, metadata = whole_checkpoint(
                self.checkpoint, self.checkpoint_metadata, self.channels
            )
            self.frame.save_checkpoint(parent_id, {**copied, "id": self.checkpoint_id}, metadata)

    def _copy_writes(self, task_id: str, writes: Sequence[tuple[str, Any]]) -> None:
        task = getattr(self, "tasks", {}).get(task_id)
        if task and writes and (ours := watched(task)) and not ours.watch.ended:
            with self.frame.guarded():
                path = task_path_str(task.path)
                self.frame.save_writes(self.checkpoint_id, list(writes), task_id, path)

    # LangGraph's side

    def _put_checkpoint(self, metadata: Any) -> None:
        is_exit, before = metadata is self.checkpoint_metadata, self.checkpoint_id
        super()._put_checkpoint(metadata)
        if self.has_own_saver and not is_exit:
            self.amendments = 0
            self.copy_checkpoint(before if self.step > 0 else None)

    @property
    def submit(self) -> Any:
        return self._submit

    @submit.setter
    def submit(self, executor: Any) -> None:
        self._executor = executor
        if self.is_async:
            # The gate holds `max_concurrency`: a waiting task must not take up a place.
            executor.__self__.semaphore = None

    def _submit(self, function: Any, *arguments: Any, **options: Any) -> Any:
        # Saves are serialized here and now. In the background, a later step could change
        # a value in place first, such as the set that a join counts its inputs in.
        if self.has_own_saver:
            return self._submit_other(function, *arguments, **options)
        if function == self.checkpointer_put_writes:
            config, writes, task_id, *path = arguments
            self.frame.save_writes(config[CONF]["checkpoint_id"], writes, task_id, "".join(path))
        elif function == self._checkpointer_put_after_previous:
            *_, config, checkpoint, metadata, _ = arguments
            self.frame.save_checkpoint(config[CONF].get("checkpoint_id"), checkpoint, metadata)
        else:
            return self._submit_other(function, *arguments, **options)
        done: Any = asyncio.Future() if self.is_async else concurrent.futures.Future()
        done.set_result(None)
        return done

    def _submit_other(self, function: Any, *arguments: Any, **options: Any) -> Any:
        return self._executor(function, *arguments, **options)

    @contextmanager
    def _entering(self) -> Iterator[None]:
        self.frame = self._caller.open_frame(self)
        try:
            if not self.has_own_saver:
                self.checkpointer = self.frame.loader()
            yield
            # Tasks hand this to their subgraphs, which must get what they would have got.
            self.checkpointer = self._given_saver
            self.frame.loaded()
        except BaseException as error:
            self.frame.close(error)
            raise

    @contextmanager
    def _leaving(self, error: BaseException | None) -> Iterator[None]:
        try:
            self.frame.abandon()
            yield
        except BaseException as later:  # Such as that of a checkpointer.
            error = later
            raise
        finally:
            self.frame.close(error)

    def _first(self, **options: Any) -> set[str] | None:
        goes_on = isinstance(self.input, Command) and bool(self.checkpoint["channel_versions"])
        updated = super()._first(**options)
        # LangGraph applies a `Command` to a thread with no checkpoint for it, and we need one
        # to show. It takes the number of the one before, so that it counts as no superstep.
        if goes_on and not self.is_nested and not self.has_own_saver:
            self.updated_channels, self.step = updated, self.step - 1
            self._put_checkpoint({"source": "input"})
        return updated

    def tick(self) -> bool:
        if self.tap and not self._has_caught_up:
            self.tap.cover(self.config[CONF].get(CONFIG_KEY_STREAM))
        with self._compiled_breakpoint():
            self._ticked = super().tick()
        self._has_caught_up = True
        if not self._ticked:
            self._report_stop()
        return self._ticked

    def after_tick(self) -> None:
        self._ended_tasks = self.tasks
        with self._compiled_breakpoint():
            super().after_tick()

    @contextmanager
    def _compiled_breakpoint(self) -> Iterator[None]:
        try:
            yield
        except GraphInterrupt:
            self._report_stop()
            raise

    def _report_stop(self) -> None:
        tasks = getattr(self, "tasks", None)
        # At the recursion limit and after `interrupt_after`, older versions do not look ahead.
        if tasks is None or tasks is self._ended_tasks:
            tasks = prepare_next_tasks(
                *(self.checkpoint, self.checkpoint_pending_writes, self.nodes, self.channels),
                *(self.managed, self.config, self.step, self.stop),
                for_execution=True,
                store=None,
                checkpointer=None,
                manager=None,
            )
        self.frame.reached([PregelTask(task) for task in tasks.values()], go_on=False)

    def put_writes(self, task_id: str, writes: Any, *, cached: bool = False) -> None:
        task = getattr(self, "tasks", {}).get(task_id)
        ours = watched(task) if task else None
        # Neither a hit, which would then live longer, nor a user's output goes into the cache.
        if not (cached or (ours and (ours.cached is not None or ours.output))):
            super().put_writes(task_id, writes)
        elif _CAN_SPARE_CACHE:
            super().put_writes(task_id, writes, cached=True)
        else:
            PregelLoop.put_writes(self, task_id, writes)
        if self.has_own_saver:
            self._copy_writes(task_id, writes)

    def _emit(self, *arguments: Any, **options: Any) -> None:
        with emitting(self.frame, again=self.resumes and not self._has_caught_up):
            super()._emit(*arguments, **options)

    def output_writes(self, task_id: str, *arguments: Any, **options: Any) -> None:
        task = getattr(self, "tasks", {}).get(task_id)
        ours = watched(task) if task else None
        # One that the engine was never given had finished before the graph resumed.
        with emitting(ours.watch if ours else self.frame, again=self.resumes and not ours):
            super().output_writes(task_id, *arguments, **options)

    def _due(self) -> list[PregelExecutableTask]:
        """The tasks of a superstep that has just begun; none at any other time."""
        due = {key: task for key, task in self.tasks.items() if not task.writes}
        # LangGraph would run an error handler again that had finished before a restart.
        handlers = {key: task for key, task in due.items() if "node_error_handler" in task.path}
        if handlers:
            self._reapply_writes_to_succeeded_nodes(handlers)
        self._finish_again({key: task for key, task in due.items() if key in self.finished})
        return [task for task in due.values() if not task.writes]

    def _finish_again(self, tasks: Mapping[str, PregelExecutableTask]) -> None:
        """Older versions forget a subgraph's finished tasks, and any that only took an answer."""
        if empty := {key: task for key, task in tasks.items() if not task.writes}:
            for key, channel, value in self.checkpoint_pending_writes:
                if key in empty and channel not in CONTROL_WRITES:
                    empty[key].writes.append((channel, value))
            for task in empty.values():
                task.writes.extend(() if task.writes else [(NO_WRITES, None)])

    def _lookup(self, tasks: Sequence[PregelExecutableTask]) -> Any:
        """A stand-in for this loop, for LangGraph to match just these tasks to the cache."""
        return SimpleNamespace(cache=self.cache, tasks={task.id: task for task in tasks})

    def _adopt(self, task: PregelExecutableTask) -> PregelTask:
        """Take a task into the engine's care. One found in the cache waits its turn too."""
        ours = PregelTask(task)
        if task.writes:
            ours.cached = list(task.writes)
            task.writes.clear()
        task.config[CONF][CONFIG_KEY] = ours
        return ours

    def _needs_running(self, call: PregelExecutableTask) -> bool:
        if call.id in self.finished:
            self._finish_again({call.id: call})
        if not call.writes and (error := self.frame.earlier_error(PregelTask(call))):
            call.writes.append((ERROR, error))
        return not call.writes

    def _join(self, task: PregelExecutableTask, cause: PregelExecutableTask) -> None:
        earlier: PregelTask = cause.config[CONF][CONFIG_KEY]
        earlier.last_call = self._adopt(task)
        self.frame.joined(earlier.last_call, earlier.watch)


class WatchedSyncLoop(WatchedLoop, SyncPregelLoop):
    is_async = False

    def __enter__(self) -> Self:
        with self._entering():
            return super().__enter__()

    def __exit__(self, *error: Any) -> bool | None:
        with self._leaving(error[1]):
            while self._working:
                self._working -= concurrent.futures.wait(list(self._working)).done
            return super().__exit__(*error)

    def match_cached_writes(self) -> Sequence[PregelExecutableTask]:
        if self._ticked:
            self._ticked = False
            due = self._due()
            SyncPregelLoop.match_cached_writes(self._lookup(due))
            self.frame.reached([self._adopt(task) for task in due], go_on=True)
        return ()

    def accept_push(self, task: PregelExecutableTask, write_idx: int, call: Any = None) -> Any:
        pushed = PregelLoop.accept_push(self, task, write_idx, call)
        if pushed and self._needs_running(pushed):
            SyncPregelLoop.match_cached_writes(self._lookup([pushed]))
            self._join(pushed, task)
        return pushed

    def schedule_error_handler(self, failed_task: PregelExecutableTask, error: Any) -> Any:
        if handler := super().schedule_error_handler(failed_task, error):
            self._join(handler, failed_task)
        return handler

    def _submit_other(self, function: Any, *arguments: Any, **options: Any) -> Any:
        """Give a task a thread only once it is let through, so that all of them can wait."""
        ours = watched(arguments[0]) if function is run_with_retry else None
        if ours is None:
            return self._executor(function, *arguments, **options)
        future: concurrent.futures.Future[Any] = concurrent.futures.Future()
        context = contextvars.copy_context()

        def work() -> Any:
            return context.run(function, *arguments, configurable=options["configurable"])

        def begin() -> None:
            if future.set_running_or_notify_cancel():
                self._working.add(future)
                future.add_done_callback(self._working.discard)
                executor = self._executor.__self__  # At its exit, it raises what a task has.
                executor.tasks[future] = (False, options.get("__reraise_on_exit__", True))
                future.add_done_callback(executor.done)
                fulfil_in_thread(future, work)

        self._unended.add(future)
        future.add_done_callback(self._unended.discard)
        ours.watch.when_released(begin)
        return future


class WatchedAsyncLoop(WatchedLoop, AsyncPregelLoop):
    is_async = True

    async def __aenter__(self) -> Self:
        with self._entering():
            return await super().__aenter__()

    async def __aexit__(self, *error: Any) -> bool | None:
        with self._leaving(error[1]):
            return await super().__aexit__(*error)

    async def amatch_cached_writes(self) -> Sequence[PregelExecutableTask]:
        if self._ticked:
            self._ticked = False
            due = self._due()
            await AsyncPregelLoop.amatch_cached_writes(self._lookup(due))
            self.frame.reached([self._adopt(task) for task in due], go_on=True)
        return ()

    async def aaccept_push(
        self, task: PregelExecutableTask, write_idx: int, call: Any = None
    ) -> Any:
        pushed = PregelLoop.accept_push(self, task, write_idx, call)
        if pushed and self._needs_running(pushed):
            await AsyncPregelLoop.amatch_cached_writes(self._lookup([pushed]))
            self._join(pushed, task)
        return pushed

    async def aschedule_error_handler(self, failed_task: PregelExecutableTask, error: Any) -> Any:
        if handler := await super().aschedule_error_handler(failed_task, error):
            self._join(handler, failed_task)
        return handler


def enclosing_task(config: Mapping[str, Any]) -> Caller | None:
    """The task whose config was handed to a graph, perhaps on a thread of the user's own."""
    found: PregelTask | None = config[CONF].get(CONFIG_KEY)
    return None if found is None or found.watch.ended else found.watch
