"""A run: one line of steps through a graph, to look at, answer and fork."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self, TextIO

from langgraph.types import Command, Interrupt

from graphstep import views
from graphstep.common.layer_views import Action, Passage
from graphstep.common.phrases import listed
from graphstep.engine.awaiting import awaitable
from graphstep.engine.breakpoints import Breakpoints, StopConditions
from graphstep.engine.forks.edit import CheckedEdit
from graphstep.engine.forks.messages import typed_reply
from graphstep.engine.forks.rewinding import rewind_for
from graphstep.engine.forks.writing import stand_in_for, typed_output
from graphstep.engine.gate import Gate, Goal
from graphstep.engine.layers import forking
from graphstep.engine.layers.passages import Passages
from graphstep.engine.lines.call_stack import CONSOLE_NOTICE
from graphstep.engine.questions import check_answer
from graphstep.engine.recorder import Recorder
from graphstep.engine.snapshot import Snapshot
from graphstep.engine.snapshot import snapshot_id as id_of
from graphstep.engine.stepping import Stepping, pick, task_of
from graphstep.errors import GraphstepError, InputError, RunStateError
from graphstep.storage.events import Kind
from graphstep.storage.journal import Event
from graphstep.views import Breakpoint, Budget

_NO_FRAME = {
    "paused": "This run is not paused inside your code. Step by line, or set a line breakpoint.",
    "failed": "No frame of yours is left of this failure. Frames are not stored: retry the run.",
}


class Run(Stepping):
    """Commands return the run once it is at rest. Any thread may call anything."""

    def __repr__(self) -> str:
        return f"<Run {self.id} {self.status} next={self.next}>"

    # Looking

    @property
    def path(self) -> list[str]:
        """The completed tasks, in order."""
        with self._monitor:
            return [step["name"] for step in self.driver.history.completed.values()]

    @property
    def values(self) -> Any:
        """A copy of the root graph's state."""
        with self._monitor:
            values, one_value = self.reader.values()
        return next(iter(values.values()), None) if one_value else values

    @property
    def output(self) -> Any:
        """The part of the state that `invoke()` would return."""
        keys, values = self.driver.resources.graph.output_channels, self.values
        if isinstance(keys, str):
            return values
        return {key: values[key] for key in keys if key in values}

    @property
    def interrupts(self) -> list[Interrupt]:
        with self._monitor:
            return self.reader.interrupts()

    @property
    def error(self) -> views.Failure | None:
        with self._monitor:
            return self.reader.failure()

    @property
    def breakpoints(self) -> tuple[Breakpoint, ...]:
        return self._breakpoints.points

    @breakpoints.setter
    def breakpoints(self, points: Sequence[Breakpoint]) -> None:
        with self._monitor:
            for point in points:
                if point not in self.breakpoints:
                    self._debugger.names.check(point)
            self._breakpoints.replace(points)
            self._listen_for_lines()
            self.driver.resources.runs.set_breakpoints(self.id, self._breakpoints.points)
            self._monitor.changed()

    def history(self) -> list[Snapshot]:
        """Every snapshot, oldest first, with subgraphs and a fork's ancestors."""
        with self._monitor:
            states = self.driver.states
            return [Snapshot(event, states) for event in self.driver.history.snapshots]

    def layer_trace(self) -> list[Passage]:
        """Each model or tool call through an agent's layers, with the one that it is paused in."""
        return list(Passages(self.reader))

    def view(self) -> views.RunView:
        with self._monitor:
            self.driver.refresh()
            return self.reader.view(self.breakpoints)

    def evaluate(self, source: str, frame: int = 0, *, output: TextIO | None = None) -> Any:
        """Run Python in the paused or failed frame, and return the value of its last expression.

        `frame` counts outwards through the user's own frames. An assignment changes the variable,
        so the run is marked with a notice. `print` writes to `output`, if that is given.
        """
        with self._monitor:
            self._debugger.check_open()
            stack = self.reader.call_stack()
            if stack is None or not stack.frames:
                self._require("paused", "failed")
                raise RunStateError(_NO_FRAME[self.status])
            stack.frame(frame)
            live = self.driver.live
            recorder = live.recorder if live else self.driver.recorder()
            recorder.notice(CONSOLE_NOTICE)
            recorder.flush()
            self._monitor.changed()
        return stack.evaluate(source, frame, output)

    def wait_change(self, version: int, timeout: float) -> None:
        """Return once the version of `view()` is another, or the time is up."""
        with self._monitor:
            self._monitor.wait_change(version, timeout)

    def touch(self) -> None:
        """Raise the version, for a caller that shows more of the run than `view()` does."""
        with self._monitor:
            self._monitor.changed()

    def add_event(self, kind: Kind, data: Any, value: object = None) -> Event:
        """Store an event of a feature's own at the end of the run's journal."""
        driver = self.driver
        frozen = None if value is None else driver.resources.codec.encode(value)[0]
        with self._monitor:
            driver.refresh()
            with driver.command():
                live = driver.live
                recorder = live.recorder if live else driver.recorder()
                event = recorder.add(kind, data, frozen)
                (live or recorder).flush()
        return event

    def add_notices(self, texts: Sequence[str]) -> None:
        """Mark a run that is not live with sentences that are shown wherever it is."""
        recorder = self.driver.recorder()
        for text in texts:
            recorder.notice(text)
        recorder.flush()

    def discard(self) -> None:
        """Remove the run from the database, and free its threads."""
        self._debugger.delete(self.id)

    # Answering

    def check_answers(self, answers: Mapping[str, Any]) -> None:
        """Raise what `answer` would raise, and do nothing."""
        with self._monitor:
            self._require("interrupted")
            self._check_answers(answers)

    def answer(self, answers: Mapping[str, Any]) -> Self:
        """Answer interrupts by id. Their nodes run again, and the run pauses after them."""
        with self._monitor:
            return self._go_again("answer", self._answers_by_task(answers))

    def fork_with_answers(self, answers: Mapping[str, Any]) -> Run:
        """A fork that has been given the answers, and is paused before the nodes that asked."""
        with self._monitor:
            given = self._answers_by_task(answers)
        fork = self.fork(stay=True)
        with fork.driver.command():
            fork.driver.record_answers("answer", given)
        return fork

    def retry(self, ask_again: bool = False) -> Self:
        """Run the failed node again, and pause after it. `ask_again` drops its last answer."""
        with self._monitor:
            self._require("failed")
            end, earlier = self.driver.history.end, self.driver.answers()
            key = end.get("key") if end else None
            if end is None or key is None:
                # No node failed. As for a plain run, invoking it anew renews its budget.
                return self._go_again("answer", {})
            forget = (ask_again or end["bad_answer"]) and key in earlier
            return self._go_again("retry", {key: earlier[key][:-1]} if forget else {})

    def follow_up(self, input: Any) -> Self:
        """Give a finished run more input, as a chat does. It pauses before its first node."""
        with self._monitor:
            self._require("finished")
            return self.take_input(input, self.driver.recorder())

    def supply_secrets(self, secrets: Mapping[str, str]) -> Self:
        """Give a reopened run the values that were withheld from the database, by name."""
        with self._monitor:
            self.driver.settings.supply(secrets)
            self._monitor.changed()
        return self

    def take_input(self, input: Any, recorder: Recorder) -> Self:
        """For `Debugger.start` and `follow_up`: the recorder is flushed if the input is taken."""
        if input is None:
            raise InputError("A run needs an input for its graph. For an empty one, give {}.")
        if isinstance(input, Command) and input.resume is not None:
            raise InputError(
                "`Command(resume=...)` answers an interrupt, and none is open here."
                " Give an interrupted run its answers with `answer({id: value})`."
            )
        with self.driver.command():
            self.driver.take_callers_context()
            recorder.add("input", {})
            if ignored := self._debugger.ignored_keys(input):
                recorder.notice(
                    f"The graph takes no {listed(ignored)} as input, so LangGraph left that out."
                )
            previous = self.driver.execution
            try:
                self.driver.launch(self._inside_tasks(), input, recorder)
            except InputError:
                self.driver.execution = previous
                raise
        return self

    # Playing the model

    def run_to_model(self, budget: Budget | None = None) -> Self:
        """Continue, and pause inside the node that next calls a chat model, before it does."""
        return self._continue(self._watch(budget, model_call=lambda _: True))

    def reply(self, content: str = "", tool_calls: Sequence[Mapping[str, Any]] = ()) -> Self:
        """Answer the model call that the run is paused at, in the model's place.

        Each tool call is a `{"name": ..., "args": {...}}`.
        """
        with self._monitor:
            self._require("paused")
            call = self.reader.held_model_call()
            if call is None or (hold := call.hold) is None:
                raise RunStateError("This run is not paused at a model call. Run to one first.")
            call.typed = typed_reply(content, tool_calls)
            return self.step(hold.key)

    def give_result(self, content: str, *, error: bool = False, tool: str | None = None) -> Self:
        """Answer the tool call that the run is paused at, in the tool's place.

        With `error`, the result is marked as one. `tool` picks among several calls that wait.
        """
        with self._monitor:
            self._require("paused")
            call = self.reader.held_tool_call(tool)
            if call is None or (hold := call.hold) is None:
                raise RunStateError(
                    "This run is not paused at such a tool call. Step into one, or set a"
                    " breakpoint on the tool."
                )
            if not isinstance(content, str):
                raise InputError(f"A tool's result is a text, not a {type(content).__name__}.")
            call.type_result(content, "error" if error else "success")
            return self.step(hold.key)

    # Forking

    def fork(
        self,
        snapshot_id: str | None = None,
        set: Mapping[str, Any] | None = None,
        *,
        unset: Collection[str] = (),
        level: int | None = None,
        route: bool = False,
        replay: bool = True,
        run_tools: bool | Collection[str] = False,
        stay: bool = False,
    ) -> Run:
        """A new run, paused at a snapshot of this one (by default the last). This one stays.

        Each value in `set` becomes that key's whole value, whatever its reducer. The tasks
        that were next stay next, unless `route` has the last routers read the new state.
        The fork reuses this run's model replies to the same requests, unless `replay` is off.
        It reuses the results of the same tool calls, until a tool has really run. `run_tools`
        has all tools run afresh, or those that it names.

        Inside a task that cannot be resumed as it was, the fork begins at that task's start and
        says so, unless `stay` is on or the edit is inside the task too.
        """
        edit = self.edit(snapshot_id, set, unset=unset, level=level)
        rewind = None if stay else rewind_for(edit)
        if rewind:
            edit = self.edit(rewind.snapshot, set, unset=unset, level=rewind.level)
        fork: Run = self._debugger.fork(self, edit, route=route, replay=replay, run_tools=run_tools)
        if rewind:
            recorder = fork.driver.recorder()
            recorder.notice(rewind.notice)
            recorder.flush()
        return fork

    def edit(
        self,
        snapshot_id: str | None = None,
        set: Mapping[str, Any] | None = None,
        *,
        unset: Collection[str] = (),
        level: int | None = None,
    ) -> CheckedEdit:
        """Check what `fork` would be given, to look at the outcome first. Stores nothing."""
        with self._monitor:
            self._debugger.check_open()
            self.driver.refresh()
        return CheckedEdit(self.driver, snapshot_id, set, unset, level)

    def write_as(
        self,
        node: str,
        output: Any,
        snapshot_id: str | None = None,
        *,
        replay: bool = True,
        run_tools: bool | Collection[str] = False,
    ) -> Run:
        """A fork in which `node` has returned `output` without running.

        The output goes through the reducers, and the node's edges are followed. If the node
        was not next, it takes the place of what was.
        """
        edit = self.edit(snapshot_id)
        instead, output = stand_in_for(edit, node), typed_output(edit, node, output)
        self.driver.check_ready()
        fork: Run = self._debugger.fork(
            self, edit, replay=replay, run_tools=run_tools, instead=instead, what=f"wrote as {node}"
        )

        def aim(gate: Gate) -> None:
            task = task_of(pick(gate, node))
            task.pregel.give_output(output)
            gate.aim(Goal(None, fork._watch(), whole=task), task)

        try:
            return fork._move(aim)
        except GraphstepError:
            self._debugger.delete(fork.id)
            raise

    # Forking among an agent's layers

    def change_request(self, /, **parts: Any) -> Run:
        """A fork, paused here, whose request has another `system_prompt`, `tools` or `messages`.

        `tools` are the names to keep. `messages` gives a new text, or None, for each place that
        is to change. A request to a tool has `args`. On the way out, the fork goes back to where
        the layer was given the request.
        """
        return self._change_here("request", parts)

    def change_result(self, result: Any) -> Run:
        """A fork in which the layer, model or tool that the run is paused at gives this result.

        It is a text, or `{"content", "tool_calls"}`, or for a tool `{"content", "status"}`. For a
        hook that is a node, it is an update of the state. What has not run yet is not called.
        """
        return self._change_here("result", result)

    def skip_layer(self) -> Run:
        """A fork in which the layer that the run is paused at takes no part in this call."""
        return self._change_here("skip", None)

    def raise_here(self, error: Exception | type[Exception] | str) -> Run:
        """A fork in which the layer, model or tool that the run is paused at raises an error."""
        return self._change_here("raise", error)

    def debug_from(self, passage: Passage, row: int) -> Run:
        """A fork that is paused where one of the `beats` of `layer_trace()` happened."""
        return self.fork_inside(forking.again_at(passage, row, self.reader.history)).replay_inside()

    def fork_inside(self, inside: forking.InsideFork) -> Run:
        """A fork at the start of a task, which `replay_inside` takes to a point in it."""
        edit = self.edit(id_of(inside.snapshot(self.reader.history)))
        self.driver.check_ready()
        fork: Run = self._debugger.fork(self, edit, replay=True, what=inside.title)
        inside.record(self.driver, fork.driver)
        return fork

    def replay_inside(self, budget: Budget | None = None) -> Self:
        """Run just the task that this fork was made in, up to the point that it was made at."""
        with self._monitor:
            self._require("paused")
            if (inside := self.reader.history.inside) is None:
                raise RunStateError("This run was not forked among an agent's layers.")
            goal = Goal(None, StopConditions(Breakpoints(()), budget), until=forking.is_at(inside))
            with self.driver.command():
                forking.replay(self.driver, inside["key"], goal)
        return self

    def _change_here(self, action: Action, value: Any) -> Run:
        with self._monitor:
            self._require("paused")
            inside = forking.changed_at(self.reader, action, value)
        return self.fork_inside(inside).replay_inside()

    # The same for async code, whose event loop then runs the graph

    astep = awaitable(Stepping.step)
    astep_into = awaitable(Stepping.step_into)
    astep_line = awaitable(Stepping.step_line)
    astep_over = awaitable(Stepping.step_over)
    astep_out = awaitable(Stepping.step_out)
    aresume = awaitable(Stepping.resume)
    arun_to = awaitable(Stepping.run_to)
    aplay = awaitable(Stepping.play)
    astop = awaitable(Stepping.stop)
    aanswer = awaitable(answer)
    aretry = awaitable(retry)
    afollow_up = awaitable(follow_up)
    arun_to_model = awaitable(run_to_model)
    areply = awaitable(reply)
    agive_result = awaitable(give_result)
    afork = awaitable(fork)
    achange_request = awaitable(change_request)
    achange_result = awaitable(change_result)
    askip_layer = awaitable(skip_layer)
    araise_here = awaitable(raise_here)
    adebug_from = awaitable(debug_from)
    awrite_as = awaitable(write_as)
    aevaluate = awaitable(evaluate)

    # Behind the commands

    def _go_again(self, kind: str, answers: dict[str, list[Any]]) -> Self:
        with self.driver.command():
            self.driver.take_callers_context()
            self.driver.record_answers(kind, answers)
            self.driver.launch(Goal(None, self._watch()))
        return self

    def _answers_by_task(self, answers: Mapping[str, Any]) -> dict[str, list[Any]]:
        """For each task that is answered now, all of its answers so far."""
        self.check_answers(answers)
        end, earlier = self.driver.history.end, self.driver.answers()
        return {
            asked["key"]: [*earlier.get(asked["key"], ()), answers[asked["id"]]]
            for asked in (end["asked"] if end else ())
            if asked["id"] in answers
        }

    def _check_answers(self, answers: Mapping[str, Any]) -> None:
        asked = {question.id: question for question in self.reader.questions()}
        if not isinstance(answers, Mapping) or not answers or answers.keys() - asked.keys():
            raise InputError(
                "Give answers by interrupt id, as {id: answer}. This run waits for"
                f" {', '.join(asked)}."
            )
        for interrupt_id, answer in answers.items():
            check_answer(asked[interrupt_id], answer)
        self.driver.check_ready()
