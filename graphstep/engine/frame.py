"""A frame: one invocation of a graph, the root or a subgraph, as it runs."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from langgraph.constants import START

from graphstep.compat import channels
from graphstep.compat.loop import WatchedLoop
from graphstep.compat.tasks import PregelTask
from graphstep.compat.watching import Halted
from graphstep.engine import captions, lifecycle, untracked
from graphstep.engine.collected import CollectedStream
from graphstep.engine.execution import ROOT_FRAME, Execution
from graphstep.engine.history import COMPLETED
from graphstep.engine.mutation import INPUT_CHANGED, Mutation
from graphstep.engine.scopes import Scope
from graphstep.engine.stack import FrameScope, TaskScope
from graphstep.engine.states import shown_name, steps_since
from graphstep.engine.task import Task
from graphstep.errors import RunStateError
from graphstep.storage.checkpoint_rows import CheckpointRow, write_rows
from graphstep.storage.checkpoints import Reload, Saver, freeze_checkpoint
from graphstep.storage.events import Boundary, Step, include
from graphstep.storage.journal import Event
from graphstep.storage.values.losses import stand_ins


def open_root(execution: Execution, loop: WatchedLoop) -> Frame:
    """The frame of the graph that an execution has invoked."""
    with execution.monitor:
        execution.gate.check()
        execution.ended = True
        execution.root = root = Frame(execution, loop, None, ROOT_FRAME, "")
        return root


class Frame(FrameScope):
    caller: Task | None
    outer: Frame | None

    def __init__(
        self, execution: Execution, loop: WatchedLoop, caller: Task | None, key: str, namespace: str
    ) -> None:
        codec = execution.resources.codec
        super().__init__(caller or execution.gate.root, loop, key, namespace, codec)
        self.execution = execution
        self.guarded = execution.guarded
        self.tasks: dict[str, Task] = {}
        """The tasks of this superstep that have not ended, by LangGraph's id."""
        # A sync graph that an async node calls has the event loop's thread, and cannot wait.
        self.unheld = not loop.is_async and execution.gate.blocks_loop()
        self._longest = 0.0
        self._sends = 0
        self._lets_finish = False
        self._unwinding: Scope | None = None
        """At work from a failure until the frame closes, so that no rest shows between."""
        self._unsaved: tuple[str | None, Any, Any] | None = None
        self._finished_earlier: list[PregelTask] = []
        self._loader: Saver | None = None
        self._earlier = self._boundary_to_resume()
        self._shape: str | None = None
        self._is_captioned = False
        self._input: Mutation | None = None
        self._with_inputs: tuple[Frame, ...] = self.outer._with_inputs if self.outer else ()
        """The frames around it, and itself, that a node's own code has called."""
        loop.resumes = self._earlier is not None
        with self.guarded():
            self._shape = execution.note_shape(self)
            if caller and not caller.pregel.is_subgraph and not loop.starts_over:
                self._watch_for(caller)
        execution.frames[self] = None

    def open_inner(self, caller: Task, loop: WatchedLoop, key: str, namespace: str) -> Frame:
        return Frame(self.execution, loop, caller, key, namespace)

    def doom(self) -> None:
        if not self._lets_finish:
            self.slots(0).closed = True
            self._unwinding = self._unwinding or Scope(self)

    # What its caller's code would miss, if that ran again while this graph resumed

    def _watch_for(self, caller: Task) -> None:
        self._with_inputs += (self,)
        if self.loop.has_collector_beyond(caller.pregel):
            caller.mark_unresumable("collects the events or the usage of a subgraph")
        elif tap := self.loop.tap:
            CollectedStream(self, caller, tap, resumes=self.loop.resumes)

    def note_mutations(self) -> None:
        for frame in self._with_inputs:
            if frame.caller and frame._input and frame._input.has_happened():
                frame._input = None
                frame.caller.mark_unresumable(INPUT_CHANGED)
                if frame.loop.resumes:
                    self.execution.recorder.notice(
                        f"`{frame.path}` {INPUT_CHANGED}. The subgraph went on with a copy, so"
                        f" `{frame.path}` misses that change. Fork from before it began."
                    )

    def _given(self) -> object:
        """Its input. One that resumes has copies of those values, from its checkpoint."""
        given = self.loop.input
        if self.loop.resumes and isinstance(given, dict):
            return [value for key, value in self.values().items() if key in given]
        return given

    # Loading

    def loader(self) -> Saver:
        if self._earlier:
            self.execution.checkpoints.require(self._earlier["ns"], self._earlier["checkpoint"])
        # What the journal does not know of was left by a thread that outlived its task.
        is_new = ":" in self.namespace and self.key not in self.execution.history.boundaries
        blank = is_new or (self.loop.forgetful and self._earlier is None)
        # A plain run reads back what it had before it was invoked, and keeps the rest in memory.
        before = self.execution.history.invoked if self._earlier else math.inf
        reload = Reload(before, self.execution.resources.round_trip)
        self._loader = self.execution.checkpoints.at(self.namespace, blank=blank, reload=reload)
        return self._loader

    def loaded(self) -> None:
        """Put back what LangGraph forgets between invocations, where a plain run had none."""
        execution = self.execution
        with execution.monitor:
            if self.loop.has_own_saver:
                self._copy_what_was_read()
                return
            self._refuse_lost_values()
            if self._earlier:
                self.loop.stop = self._earlier["stop"]
                untracked.restore(execution, self, self._earlier)
                history = execution.history
                self.loop.finished = {
                    step["task"]
                    for step in steps_since(history, self._earlier, history.last_seq)
                    if step.seq > history.invoked and step["outcome"] in COMPLETED
                }

    def _copy_what_was_read(self) -> None:
        """A graph that resumes from its own checkpointer saves nothing, and we may lack that."""
        loop = self.loop
        if self._unsaved is None:
            known = self.execution.history.boundaries.get(self.key)
            last: str = known[-1]["checkpoint"] if known else ""
            is_known = last.startswith(loop.checkpoint_id)
            if is_known:
                loop.amendments = len(last) - len(loop.checkpoint_id) + loop.is_amended
            if loop.is_amended or not is_known:
                loop.copy_checkpoint()

    def finished_earlier(self, task: PregelTask) -> None:
        with self.execution.monitor:
            self._finished_earlier.append(task)
            if self._unsaved is None:
                self._record_finished_earlier()

    def _record_finished_earlier(self) -> None:
        """A fork must not run them again. They are no steps, since they were not seen to run."""
        execution, checkpoint_id = self.execution, self.loop.checkpoint_id
        tasks, self._finished_earlier = self._finished_earlier, []
        ended = execution.history.supersteps.get((self.key, checkpoint_id), ()) if tasks else ()
        known = {step["task"] for step in ended if step["outcome"] != "interrupted"}
        with self.guarded():
            for task in (task for task in tasks if task.id not in known):
                writes = untracked.storable_writes(self, list(task.writes))
                self.store_writes(checkpoint_id, writes, task.id, "")
                data: Step = {
                    "key": self.key_of(task),
                    "name": self.name_of(task.name),
                    "frame": self.key,
                    "checkpoint": checkpoint_id,
                    "task": task.id,
                    "outcome": "done",
                    "seconds": 0.0,
                    "wrote": list(dict.fromkeys(key for key, _ in writes if key in self.keys)),
                }
                execution.recorder.add("entry", data)

    def earlier_error(self, task: PregelTask) -> BaseException | None:
        """A caller that caught this call's error must meet it again, without a second call."""
        step = self.execution.history.last_step.get(self.key_of(task))
        if step and step["outcome"] == "failed" and step.seq > self.execution.history.acted:
            return self.execution.error_of(step)
        return None

    def _boundary_to_resume(self) -> Event | None:
        history = self.execution.history
        known = history.boundaries.get(self.key)
        if self.loop.has_own_saver:
            return None
        # A fork's copy of a boundary is as old as the one that it was copied from.
        age = known[-1].get("origin", known[-1].seq) if known else 0
        if known and history.invoked < age and known[-1].seq <= self.execution.begun_at:
            if self.caller:
                self.loop.set_resuming(True)
            return known[-1]
        # LangGraph tells every subgraph of the first superstep to resume. One that keeps
        # its own history would then skip its input, although it has not begun.
        if self.caller and not known and not self.caller.errors:
            self.loop.set_resuming(False)
        return None

    def _refuse_lost_values(self) -> None:
        """What could not be brought back is named. Without a live object, a node would fail."""
        execution = self.execution
        for key, loss in (self._loader and self._loader.losses) or ():
            execution.recorder.notice(loss.sentence(shown_name(key)))
        for key, value in self.loop.stored_values() if execution.history.totals["lost"] else ():
            for loss in (each for each in stand_ins(value) if each.why in ("live", "secret")):
                execution.crash(
                    RunStateError(
                        f"This run cannot go on after a restart: {loss.sentence(shown_name(key))}"
                        " Fork it with a value for that key, or start a new run."
                    )
                )
                raise Halted

    # Running

    def reached(self, tasks: Sequence[PregelTask], *, go_on: bool) -> None:
        execution, gate = self.execution, self.execution.gate
        with execution.monitor:
            gate.check()
            is_new = self._unsaved is not None
            names = Counter(self.name_of(task.name) for task in tasks)
            if not execution.over:
                with self.guarded():
                    self.note_mutations()
                    self._record_boundary(names)
                self._record_finished_earlier()
            self._longest, self._sends = 0.0, 0
            tickets = [self._new_task(task, self) for task in tasks] if go_on else []
            at_entry = any(task.is_entry for task in tasks)
            # By now LangGraph has given the input's messages their ids, which it does in place.
            if self in self._with_inputs[-1:] and not (at_entry or self._input):
                with self.guarded():
                    self._input = Mutation(self._given())
            if is_new and not at_entry and (tasks or not self.caller):
                execution.snapshot(self, also=None if go_on else names)
            if not at_entry:
                execution.look_ahead(self, tickets, at_boundary=True)
            # The end of a graph is stored together with what follows it.
            if go_on:
                execution.flush()
            gate.admit(tickets)
            execution.gate.changed()

    def joined(self, task: PregelTask, cause: Task) -> None:
        execution = self.execution
        with execution.monitor:
            if task.is_call:
                cause.enter(direct=False)
            ticket = self._new_task(task, cause if task.is_call and not cause.ended else self)
            if not task.is_call:
                cause.handed_over()
            execution.moved_on(ticket)
            execution.look_ahead(self, [ticket], at_boundary=False)
            execution.gate.admit([ticket])
            execution.gate.changed()

    def _new_task(self, task: PregelTask, parent: Scope) -> Task:
        ticket = self.tasks[task.id] = Task(self.execution, self, task, parent)
        return ticket

    def task_ended(self, task: TaskScope) -> None:
        self.tasks.pop(task.pregel.id, None)
        self._longest = max(self._longest, task.seconds())

    def unfinished(self) -> int:
        return len(self.tasks)

    def longest_task(self) -> float:
        with self.execution.monitor:
            return max([self._longest, *(task.seconds() for task in self.tasks.values())])

    def let_finish(self) -> bool:
        gate = self.execution.gate
        with gate.monitor:
            if self._unwinding is None:
                self._lets_finish = self.unheld = True
                gate.admit(list(gate.waiting))
            return self._lets_finish

    def abandon(self) -> None:
        gate = self.execution.gate
        with gate.monitor:
            if not self.tasks:
                return
            self.doom()
            # LangGraph cancels async tasks, but waits for those on threads to end.
            if not self.loop.is_async:
                for task in list(self.tasks.values()):
                    task.hurried = task.released
                    if not task.released:
                        task.finish(Halted())
                gate.admit(list(gate.waiting))
                self._end_unwinding()  # A breakpoint may hold one, and the run then rests.
                gate.changed()

    def _end_unwinding(self) -> None:
        if self._unwinding and not self._unwinding.ended:
            self._unwinding.end()

    def close(self, error: BaseException | None) -> None:
        execution = self.execution
        with execution.monitor:
            for task in list(self.tasks.values()):
                task.finish(error or Halted())
            if self._unsaved and not execution.over:
                with self.guarded():
                    self._record_boundary(Counter())
            self.freezer.forget()  # With nothing frozen since the last time, that is all of it.
            del execution.frames[self]
            self._end_unwinding()
            self.end()
            execution.left(self, error)
            execution.gate.changed()

    # Saving

    def save_checkpoint(self, parent_id: str | None, checkpoint: Any, metadata: Any) -> None:
        # The next superstep is prepared straight after this, and that is where it is stored.
        self._unsaved = (parent_id, untracked.storable_checkpoint(self, checkpoint), metadata)

    def save_writes(
        self, checkpoint_id: str, writes: Sequence[tuple[str, Any]], task_id: str, path: str
    ) -> None:
        writes = untracked.storable_writes(self, writes)
        with self.execution.monitor:
            if task := self.tasks.get(task_id):
                task.to_save = (writes, path)
            else:
                self.store_writes(checkpoint_id, writes, task_id, path)

    def store_writes(
        self, checkpoint_id: str, writes: Sequence[tuple[str, Any]], task_id: str, path: str
    ) -> list[str]:
        saver, recorder = self.execution.checkpoints, self.execution.recorder
        frozen = [(key, *self.freezer.freeze(value)) for key, value in writes]
        seq = recorder.keep(*(value for _, value, _ in frozen))
        rows = write_rows(checkpoint_id, task_id, path, seq, [each[:2] for each in frozen])
        recorder.defer(lambda: saver.rows.add_writes(rows))
        if sends := sum(key == channels.TASKS for key, _ in writes):
            # Each `Send` will be a step, and all are prepared before the first one runs.
            self._sends += sends
            database = self.execution.resources.database
            recorder.defer(partial(lifecycle.before_steps, database, self._sends))
        return [key for key, _, losses in frozen if losses]

    def _record_boundary(self, names: Counter[str]) -> None:
        loop, caller = self.loop, self.caller
        while self.at_end:
            self.at_end.popitem()[1]()
        data: Boundary = {
            "frame": self.key,
            "ns": self.namespace,
            "checkpoint": loop.checkpoint_id,
            "superstep": loop.step,
            "stop": loop.stop,
            "next": names,
        }
        if caller:
            data |= {
                "path": self.path,
                "shape": self._shape or "",
                "caller": caller.key,
                "outer": caller.frame.key,
                "outer_checkpoint": caller.checkpoint_id,
            }
        if self._unsaved:
            if not self._store_checkpoint(*self._unsaved):
                data["lost"] = True
            # Only a StateGraph has a task of its own that leads on from the start.
            if loop.took_input and self.name_of(START) not in names:
                data["edges"] = [(self.name_of(START), name) for name in names]
        if not self._is_captioned and (loop.took_input or self._earlier is None):
            self._is_captioned = True
            include(data, captions.of_frame(self, self.execution.settings.secrets))
        if (limit := self.slots(0).limit) and names.total() > limit:
            data["places"] = limit
        self._unsaved = None
        self.execution.recorder.add("boundary", data, untracked.at_boundary(self.execution, self))
        self.freezer.forget()

    def _store_checkpoint(self, parent_id: str | None, checkpoint: Any, metadata: Any) -> bool:
        saver, recorder = self.execution.checkpoints, self.execution.recorder
        frozen, losses = freeze_checkpoint(self.freezer, checkpoint, metadata)
        for key, lost in losses.items():
            for loss in dict.fromkeys(lost) if key in self.keys else ():
                recorder.notice(loss.warning(shown_name(key)))
        seq = recorder.keep(frozen)
        row = CheckpointRow(self.namespace, checkpoint["id"], parent_id, seq, frozen)
        recorder.defer(lambda: saver.rows.add([row]))
        return not losses
