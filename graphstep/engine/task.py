"""A task: one run of a node or of a `@task`, from the gate to its step in the journal."""

from __future__ import annotations

import asyncio
import concurrent.futures
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from langchain_core.messages import BaseMessage
from langgraph.constants import END
from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand

from graphstep.compat import channels
from graphstep.compat.approvals import reviewers_edits
from graphstep.compat.loop import WatchedLoop
from graphstep.compat.model_settings import ModelSettings
from graphstep.compat.tasks import PregelTask
from graphstep.compat.tool_request import ToolRequest
from graphstep.compat.updates import unknown_keys, update_keys
from graphstep.compat.watching import Halted
from graphstep.engine import captions, lifecycle, untracked
from graphstep.engine.execution import Execution, RunningTask
from graphstep.engine.failures import keep_error, summary
from graphstep.engine.gate import Hold
from graphstep.engine.history import COMPLETED
from graphstep.engine.lines import pausing
from graphstep.engine.mutation import Mutation
from graphstep.engine.replay.model_calls import ModelCall
from graphstep.engine.replay.tool_calls import ToolCall, note_subgraph
from graphstep.engine.scopes import Scope
from graphstep.engine.stack import FrameScope
from graphstep.engine.stops import Stop, stop_before_call
from graphstep.engine.values.spelling import one_line
from graphstep.errors import StorageError
from graphstep.storage.checkpoints import Saver
from graphstep.storage.events import Enter, Outcome, Step, drop_empty, include
from graphstep.storage.values.freezing import JsonData
from graphstep.views import Where

_CUT_SHORT = (Halted, asyncio.CancelledError, concurrent.futures.CancelledError)
_DETAIL_LENGTH = 120
_MOST_UNKNOWN_KEYS = 8


class Task(RunningTask):
    caller: Task | None

    def __init__(
        self, execution: Execution, frame: FrameScope, pregel: PregelTask, parent: Scope
    ) -> None:
        super().__init__(execution.gate, frame, pregel, parent)
        self.execution = execution
        self.made_at = execution.history.last_seq + len(execution.recorder.events)
        self.tools: list[str] = []
        self.points_met: Counter[tuple[str, str]] = Counter()
        """How often it has come to each kind of point at each layer."""
        self.notes: dict[str, list[Any]] = {}
        self.at_end: dict[object, Callable[[], object]] = {}
        """What to do just before its step is stored, each thing once."""
        self.to_save: tuple[Sequence[tuple[str, Any]], str] | None = None
        self._thread: threading.Thread | None = None
        self.abandoned = False
        self.runs_again = False
        """It has ended in a way after which a fork would run it once more."""
        self._entered = self._unresumable = False
        self._passed_on = set(update_keys(pregel.input)) if pregel.is_send else set()
        """The keys of its `Send` and of its subgraphs, which it may return without meaning to."""
        self._arguments: Mutation | None = None
        if pregel.is_call and self.caller:
            with execution.guarded():
                variables = pregel.variables_from(self.caller.pregel)
                self._arguments = Mutation([pregel.input, variables])
        self.caption = captions.of_task(self, execution.settings.secrets)
        self._detached = 0
        self._handover: Scope | bool = False
        if not frame.loop.is_programs:
            history, key = execution.history, self.key
            if key not in history.entered and (asked := history.asking.get(key)):
                pregel.asked = execution.resources.value(asked)["interrupts"]
            pregel.give_answers(execution.answers.get(key, ()))
        self.unheld = pregel.is_entry or pregel.is_settled or bool(pregel.asked)
        pregel.watch = self
        self._count_in_caller(1)

    @property
    def saver(self) -> Saver | None:
        return self.execution.saver

    def shield(self, own: Any) -> Any:
        return self.execution.shield(own)

    def detail(self) -> str:
        given = self.pregel.input
        if self.pregel.is_call:
            arguments, options = given
            given = [*arguments, options] if options else arguments
            return one_line(given, _DETAIL_LENGTH)[0].removeprefix("[").removesuffix("]")
        if self.pregel.is_send:
            if isinstance(given, list) and len(given) == 1 and _is_tool_call(given[0]):
                call = reviewers_edits(self.frame.values()).get(given[0].get("id")) or given[0]
                return _call_text(call["name"], call["args"])
            return one_line(given, _DETAIL_LENGTH)[0]
        return ""

    def wait(self) -> None:
        self._thread = threading.current_thread()
        super().wait()
        if seconds := self.execution.seconds_before_task(is_async=False):
            time.sleep(seconds)

    async def await_turn(self) -> None:
        await super().await_turn()
        if seconds := self.execution.seconds_before_task(is_async=True):
            await asyncio.sleep(seconds)
            self.gate.check()

    def goes_on(self) -> None:
        pausing.follow(self)

    def blocks_on(self, other: Scope) -> None:
        with self.gate.monitor:
            self.blocked_on = other
            self.gate.monitor.notify_all()

    def retried(self, error: Exception) -> None:
        self.errors.append(error)

    # What it calls

    def open_frame(self, loop: WatchedLoop) -> FrameScope:
        with self.gate.monitor:
            self.gate.check()
            note_subgraph()
            ordinal, namespace = loop.ordinal, loop.namespace
            if not loop.is_nested:
                # It was given a thread id of its own, and takes itself for a root graph.
                self._detached += 1
                ordinal = f"own{self._detached}"
                namespace = f"{self.pregel.namespace}|{ordinal}"
            self.enter(direct=self.pregel.is_subgraph)
            frame: FrameScope = self.frame.open_inner(self, loop, f"{self.key}{ordinal}", namespace)
            self._passed_on.update(frame.keys)
            if self.pregel.is_subgraph or (not loop.is_async and self._on_own_thread()):
                self.blocked_on = frame
            return frame

    def enter(self, *, direct: bool) -> None:
        if not self._entered:
            self._entered = True
            data: Enter = {"key": self.key, "name": self.name, "direct": direct}
            data["frame"] = self.frame.key
            include(data, self.caption)
            self.execution.recorder.add("enter", data)

    def mark_unresumable(self, because: str) -> None:
        """Its code could not be brought back here by running it again, without what it called."""
        if not self._unresumable and not self.ended:
            self._unresumable = True
            data: Enter = {"key": self.key, "name": self.name, "direct": False}
            self.execution.recorder.add("enter", data | {"unresumable": because})

    def _note_mutations(self) -> None:
        if self.caller and self._arguments and self._arguments.has_happened():
            task = self.pregel.name
            self.caller.mark_unresumable(f"gave `{task}` a value that it changed in place")
        self._arguments = None
        if self.frame.unfinished() > 1:  # Else the boundary follows at once.
            self.frame.note_mutations()

    def _count_in_caller(self, change: int) -> None:
        if self.caller and not self.pregel.is_entry:
            self.caller.inner += change

    def model_call(
        self, model: str, messages: Sequence[BaseMessage], settings: ModelSettings
    ) -> ModelCall | None:
        self.gate.check()
        call = None
        with self.execution.guarded():
            call = self.execution.model_calls.begin(self, model, messages, settings)
        if call is None:
            return None
        with self.gate.monitor:
            goal = self.gate.goal
            reason = goal.conditions.before_model(call) if goal else None
            where = Where("model", model, self.name, f"calling {model}")
            call.hold = self.hold(stop_before_call(self, where), reason, call)
        return call

    def tool_call(self, request: ToolRequest) -> ToolCall | None:
        name, calls = request.name, self.execution.tool_calls
        with self.gate.monitor:
            self.gate.check()
            self.tools.append(name)
            number = len(self.tools)
        call = None
        with self.execution.guarded():
            call = ToolCall(calls, self, request, number)
        if call is None:
            return None
        with self.gate.monitor:
            goal = self.gate.goal
            reason = goal.conditions.before_tool(name) if goal else None
            detail = _call_text(name, request.arguments) if reason or (goal and goal.until) else ""
            stop = stop_before_call(self, Where("tool", name, self.name, detail))
            calls.hold(call, self.hold(stop, reason))
        return call

    def heard_token(self, call: UUID, token: object, chunk: object) -> None:
        with self.execution.guarded():
            for hook in lifecycle.hooks:
                hook.on_token(call, token, chunk)

    def hold(self, stop: Stop, reason: str | None, call: ModelCall | None = None) -> Hold | None:
        """Pause at a stop, if the command under way looks for it or a breakpoint gives a reason.

        The caller holds the monitor. It then lets go of that, and waits for the hold.
        """
        gate, goal = self.gate, self.gate.goal
        stop.was_offered = True
        if goal is None or goal.whole is self or self.ended:
            return None
        if not (reason or (goal.until and goal.until(stop))) or not gate.catch(reason or "", self):
            return None
        hold = Hold(self, stop, reason or "", call)
        if stop.is_alone or self._on_own_thread():
            self.blocked_on = hold
        gate.changed()
        return hold

    def _on_own_thread(self) -> bool:
        return threading.current_thread() is self._thread

    # Its end

    def finish(self, error: BaseException | None) -> None:
        execution, frame = self.execution, self.frame
        with self.gate.monitor:
            if self.ended:
                return
            self.abandoned = self.gate.halted
            ran = self.released and not isinstance(error, _CUT_SHORT) and not self.gate.halted
            outcome = self._outcome(error) if ran else None
            if outcome and not execution.over:
                with execution.guarded():
                    self._record(outcome, error)
            if outcome == "failed" and not self.pregel.is_call:
                frame.doom()
            elif outcome == "handled" and not self._handover:
                self._handover = Scope(frame)  # Work goes on until its handler waits.
            self.gate.retire(self)
            pausing.update(self)
            frame.task_ended(self)
            self._count_in_caller(-1)
            self.pregel.let_go()
            self.errors, self.notes, self.at_end, self.to_save = [], {}, {}, None
            if outcome:
                execution.stepped(self, completed=outcome in COMPLETED)
            if self.slots:
                self.gate.refill(self.slots)
            self.gate.changed()

    def handed_over(self) -> None:
        """Its error handler has arrived, which may be just before its own end is known."""
        if isinstance(self._handover, Scope):
            self._handover.end()
        self._handover = True

    def _record(self, outcome: Outcome, error: BaseException | None) -> None:
        execution, frame, pregel = self.execution, self.frame, self.pregel
        scrub = execution.settings.scrub
        writes, path = self.to_save or ((), "")
        untracked.note_secrets(execution, frame, pregel.writes)
        counts = outcome in (*COMPLETED, "handled")
        self.runs_again = not (counts or (outcome == "failed" and pregel.is_call))
        self._note_mutations()
        try:
            for job in list(self.at_end.values()):
                job()
        except StorageError as failure:
            execution.crash(failure)
        data: Step = {
            "key": self.key,
            "name": self.name,
            "frame": frame.key,
            "checkpoint": self.checkpoint_id,
            "task": pregel.id,
            "outcome": outcome,
            "seconds": round(self.seconds(), 6),
            "wrote": [],
        }
        extra: dict[str, Any] = {}
        if isinstance(error, GraphInterrupt):
            if execution.interrupted(self, error):
                data["asks"], extra["interrupts"] = True, error.args[0]
        elif error is not None and outcome in ("failed", "handled"):
            execution.failed(self, error)
            data["error"] = summary(error, scrub)
            extra["error"] = keep_error(error, scrub)
            # LangGraph takes a task for finished if it wrote before its router failed.
            writes = [
                (key, scrub(repr(value)) if key == channels.ERROR else value)
                for key, value in writes
                if outcome == "handled" or key in channels.CONTROL_WRITES
            ]
        written = [(key, value) for key, value in pregel.writes if counts and key in frame.keys]
        data["wrote"] = list(dict.fromkeys(key for key, _ in written))
        data |= {
            "lost": bool(frame.store_writes(self.checkpoint_id, writes, pregel.id, path)),
            "retries": [summary(e, scrub) for e in self.errors if e is not error],
            "edges": [(self.name, frame.name_of(to)) for to in self._targets(outcome, error)],
            "pushed": pregel.is_pushed,
            "by_hand": pregel.output is not None,
            "unknown_keys": self._unknown_keys(),
            "usage": self.usage,
            "tools": self.tools,
            "notes": list(self.notes),
        }
        if self.notes:
            # The store's items are found again by these names, so they must stay as they are.
            scrubbed = execution.settings.secrets.scrub_data
            extra["notes"] = {
                topic: notes if topic == "store" else JsonData(scrubbed(notes))
                for topic, notes in self.notes.items()
            }
        drop_empty(data, Step)
        include(data, self.caption)
        if counts and (unsaved := untracked.of_task(execution, frame, pregel.writes)):
            extra["writes"] = unsaved
        if not pregel.asked:
            value = frame.freezer.freeze(extra)[0] if extra else None
            execution.recorder.add("entry" if pregel.is_entry else "step", data, value)

    def _unknown_keys(self) -> list[str]:
        pregel, scrub = self.pregel, self.execution.settings.scrub
        if pregel.is_entry or pregel.is_call or pregel.is_subgraph:
            return []
        keys = dict.fromkeys(unknown_keys(self.frame.loop.graph, pregel.returned))
        own = [key for key in keys if key not in self._passed_on]
        return [scrub(key)[:_DETAIL_LENGTH] for key in own[:_MOST_UNKNOWN_KEYS]]

    def _outcome(self, error: BaseException | None) -> Outcome:
        if error is None or isinstance(error, ParentCommand):
            return "done" if self.pregel.cached is None else "cached"
        if isinstance(error, GraphBubbleUp):
            return "interrupted"
        return "handled" if self.frame.loop.handler_of(self.pregel) else "failed"

    def _targets(self, outcome: str, error: BaseException | None) -> list[str]:
        loop, pregel = self.frame.loop, self.pregel
        if outcome == "handled":
            return [loop.handler_of(pregel) or END]
        if error is not None or pregel.is_call:
            return []
        targets = pregel.targets(loop.trigger_to_nodes)
        edges = getattr(getattr(loop.graph, "builder", None), "edges", ())
        return [*targets, END] if not targets or (pregel.name, END) in edges else targets


def _is_tool_call(value: object) -> bool:
    return isinstance(value, dict) and value.get("type") == "tool_call" and "args" in value


def _call_text(name: str, arguments: object) -> str:
    return f"{name} {one_line(arguments, _DETAIL_LENGTH)[0]}"
