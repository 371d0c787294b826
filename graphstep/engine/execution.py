"""An execution: one live `invoke()` of a run's graph, from its launch to its end.

A run has one execution for each time that a plain run would be invoked (the start, an
answer, a follow-up), and one more whenever it is reopened or retried.
"""

from __future__ import annotations

import concurrent.futures
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from langgraph.constants import START
from langgraph.errors import GraphInterrupt, InvalidUpdateError
from langgraph.types import Interrupt
from pydantic import ValidationError

from graphstep.compat.optional import GraphDrained, answer_schema, is_invalid_resume
from graphstep.engine import lifecycle
from graphstep.engine.failures import Culprit, message_of, post_mortem, revive_error
from graphstep.engine.gate import Gate, Monitor, Ticket
from graphstep.engine.history import History
from graphstep.engine.lines.call_stack import CallStack
from graphstep.engine.recorder import Recorder
from graphstep.engine.recording import Recording
from graphstep.engine.replay.model_calls import ModelCalls
from graphstep.engine.replay.tool_calls import ToolCalls
from graphstep.engine.resources import Resources
from graphstep.engine.settings import Settings
from graphstep.engine.stack import FrameScope, TaskScope
from graphstep.errors import GraphstepError, InputError
from graphstep.storage.checkpoints import Saver
from graphstep.storage.events import Asked, End, Snapshot
from graphstep.storage.journal import Event
from graphstep.storage.store_log import store_version
from graphstep.structure.topology import is_drawn_inside

ROOT_FRAME = "root"


class Execution(Recording):
    """Follows the frames and tasks of one invocation, and records how it ends.

    Its methods hold the run's monitor, or are called with it held.
    """

    is_attended = True
    """Whether someone is there to go on from a call of `breakpoint()`."""
    abandoned = False
    ended = False
    """For the hooks: an execution is the caller of one graph only, the root."""

    def __init__(
        self,
        resources: Resources,
        history: History,
        recorder: Recorder,
        monitor: Monitor,
        settings: Settings,
        answers: Mapping[str, Sequence[Any]],
    ) -> None:
        gate = Gate(monitor, has_begun=history.has_begun, before_release=self.settle)
        super().__init__(resources, history, recorder, gate, settings)
        self.answers = answers
        self.model_calls = ModelCalls(self)
        self.tool_calls = ToolCalls(self, answers)
        self.frames: dict[FrameScope, None] = {}
        self.root: FrameScope | None = None
        self.begun_at = history.last_seq
        self.interrupts: list[Interrupt] = []
        self.future: concurrent.futures.Future[Any] = concurrent.futures.Future()
        self.failed_at: CallStack | None = None
        """The user's frames that its error came through."""
        self._moved = False
        self._new_calls: dict[str, str] = {}
        self._shapes = set(history.shapes)
        self._asked_by: dict[str, TaskScope] = {}
        self._culprits: dict[int, tuple[BaseException, Culprit]] = {}

    def release(self) -> None:
        """Give up the invocation's threads, since nobody means to move it any further."""
        self.halt()

    def free_event_loop(self) -> None:
        """After a halt: see that a node which blocks the shared loop holds up no later run."""

    def wait_ended(self, timeout: float) -> bool:
        with self.monitor:
            return self.monitor.wait_for(self.future.done, timeout)

    # As the caller of the root graph

    @property
    def saver(self) -> Saver | None:
        return self.checkpoints

    def shield(self, own: Any) -> Any:
        return own

    def held_seconds(self) -> float:
        return self.gate.root.held_seconds()

    def on_wake(self, callback: Callable[[float], None]) -> None:
        self.gate.root.on_wake(callback)

    def model_call(self, *_: object) -> None:
        """Only a task's calls are recorded."""

    def tool_call(self, *_: object) -> None:
        """Only a task's calls are recorded."""

    def heard_token(self, *_: object) -> None:
        """Only a task's calls are heard."""

    # For frames and tasks

    def store_version(self) -> int:
        """The number of the last write to the long-term store."""
        return store_version(self.resources.database)

    def seconds_before_task(self, *, is_async: bool) -> float:
        asked = lifecycle.hooks if is_async else ()
        return sum(hook.seconds_before_task(self.resources.database) for hook in asked)

    def note_shape(self, frame: FrameScope) -> str | None:
        if frame.caller is None:
            return None
        graph, caller = frame.loop.graph, frame.caller
        is_drawn = caller.pregel.is_subgraph or is_drawn_inside(
            caller.frame.loop.graph, caller.pregel.name, graph
        )
        shape = self.resources.running_subgraph(frame.path, graph, shallow=is_drawn)
        if shape["id"] not in self._shapes:
            self._shapes.add(shape["id"])
            self.recorder.add("shape", shape)
        return str(shape["id"])

    def snapshot(self, frame: FrameScope, also: Counter[str] | None = None) -> None:
        """Mark the present as a place to come back to. `also` are tasks that never waited."""
        if self.over:
            return
        held = list(self._asked_by.values())
        covered = {task.caller for task in held} | ({frame.caller} if also else set())
        innermost = [
            task
            for task in self.gate.running
            if isinstance(task, TaskScope)
            and not (task.inner or task.pregel.is_entry or task in covered)
        ]
        upcoming = self.gate.waiting_names + Counter(task.name for task in innermost + held)
        data: Snapshot = {
            "frame": frame.key,
            "next": upcoming + also if also else upcoming,
            "store": self.store_version(),
        }
        if self._new_calls:
            data["calls"] = self._new_calls
        self.recorder.add("snapshot", data)
        self.is_on_trial = self._moved = False
        self._new_calls = {}

    def moved_on(self, task: TaskScope) -> None:
        """A task has joined in mid-superstep. Its snapshot waits, as more may follow."""
        if task.pregel.is_call and task.name not in self.history.calls and task.caller:
            self._new_calls[task.name] = task.caller.name
        snapshots = self.history.snapshots
        reopened = snapshots and snapshots[-1].seq <= self.begun_at
        if not (
            reopened and (task.name in self.history.upcoming() or self.history.has_begun(task.key))
        ):
            self._moved = True

    def stepped(self, task: TaskScope, *, completed: bool) -> None:
        frame = task.frame
        if task.pregel.is_entry or (completed and not frame.unfinished()):
            return  # It is stored with the boundary that follows at once.
        if completed and task.pregel.is_call:
            self._moved = True
        elif completed:
            self.snapshot(frame)
        self.flush()

    def settle(self, ticket: Ticket | None = None) -> None:
        """Before a ticket goes or the run rests, see that the last snapshot is the present."""
        if self._moved:
            ticket = ticket or self.gate.first_in_line()
            task = ticket if isinstance(ticket, TaskScope) else ticket.parent
            if isinstance(task, TaskScope) and not task.pregel.is_entry:
                self.snapshot(task.frame)
        self.flush()

    def left(self, frame: FrameScope, error: BaseException | None) -> None:
        """A graph has ended. The root's end is recorded once its invocation has returned."""
        if frame.caller:
            self._moved = self._moved or frame.loop.is_done
            self.flush()
            frame.caller.goes_on()

    def look_ahead(
        self, frame: FrameScope, tasks: Sequence[TaskScope], *, at_boundary: bool
    ) -> None:
        goal = self.gate.goal
        fresh = [task for task in tasks if not self.history.has_begun(task.key)]
        if goal and (reason := goal.conditions.before_tasks(frame, fresh, at_boundary=at_boundary)):
            self.gate.catch(reason, frame)
            for task in fresh:
                task.caught = True

    def interrupted(self, task: TaskScope, error: GraphInterrupt) -> bool:
        """Whether the task asks itself, and does not just pass a question on."""
        if task.caller is None:
            self.interrupts.extend(error.args[0])
        new = [asked.id for asked in error.args[0] if asked.id not in self._asked_by]
        self._asked_by.update(dict.fromkeys(new, task))
        return bool(new)

    def failed(self, task: TaskScope, error: BaseException) -> None:
        if id(error) not in self._culprits:
            unset = frozenset(task.frame.keys) - task.frame.values().keys()
            unretried = task.pregel.has_retry_policy and not task.errors
            culprit = Culprit(
                task.key, task.name, task.pregel.input, unset, task.key in self.answers, unretried
            )
            self._culprits[id(error)] = (error, culprit)

    def error_of(self, step: Event) -> BaseException:
        return revive_error(self.resources.value(step)["error"])

    # Its end

    def conclude(self, error: BaseException | None) -> None:
        """Record how the invocation has ended."""
        with self.monitor:
            try:
                if not self.over:
                    self._record_end(error)
                    self.flush()
            except GraphstepError as refusal:
                self.error = refusal
            finally:
                self.over = True
                self._culprits.clear()
                self.monitor.changed()

    def _record_end(self, error: BaseException | None) -> None:
        if error is not None and not isinstance(error, GraphDrained):
            self._record_failure(error)
        elif self.interrupts:
            asked: list[Asked] = [
                {
                    "id": found.id,
                    "key": self._asked_by[found.id].key,
                    "node": self._asked_by[found.id].name,
                }
                for found in self.interrupts
            ]
            value, _ = self.resources.codec.encode(
                [(found.value, answer_schema(found)) for found in self.interrupts]
            )
            self.recorder.add("end", {"status": "interrupted", "asked": asked}, value)
        elif self.root and self.root.loop.is_done:
            self.recorder.add("end", {"status": "finished"})
        else:
            # A plain run returns here too, and is invoked anew to go on.
            self.recorder.add("answer", {})
            self.gate.pause("a breakpoint that is compiled into the graph")

    def _record_failure(self, error: BaseException) -> None:
        if isinstance(error, GraphstepError) and self.root and self.saver and not self._culprits:
            raise error
        _, culprit = self._culprits.get(id(error), (None, None))
        failure = post_mortem(error, culprit, self._last_writers, self.settings.scrub)
        if self.is_on_trial:
            refused = isinstance(error, ValidationError | InvalidUpdateError)
            if self.root is None or (self.saver and (refused or culprit is None)):
                reason = self.settings.scrub(message_of(error)) or failure.type
                raise InputError(f"The graph refused this input: {reason}", failure.traceback)
            self.snapshot(self.root, also=Counter([START]))
        self.failed_at = CallStack.of_error(error)
        data: End = {"status": "failed", "failure": asdict(failure)}
        if culprit:
            data |= {"key": culprit.key, "bad_answer": is_invalid_resume(error)}
        self.recorder.add("end", data)

    def _last_writers(self, key: str) -> list[str]:
        self.flush()
        wrote = [step for step in self.history.steps[-1000:] if key in step["wrote"]]
        return [step["name"] for step in wrote if step["checkpoint"] == wrote[-1]["checkpoint"]]


class RunningTask(TaskScope):
    """A task together with its execution, for the code that `Task` itself builds on."""

    execution: Execution
