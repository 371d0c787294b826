"""Forks that begin at a model call."""

from __future__ import annotations

import itertools
from dataclasses import asdict

from graphstep.engine.breakpoints import Breakpoints, StopConditions
from graphstep.engine.gate import Goal
from graphstep.engine.history import last_by
from graphstep.engine.playground.prompts import PromptChange, agent_of
from graphstep.engine.replay.model_calls import ModelCall
from graphstep.engine.run import Run
from graphstep.engine.snapshot import snapshot_id
from graphstep.errors import NotFoundError
from graphstep.storage.events import Model
from graphstep.storage.journal import Event
from graphstep.storage.store_log import store_version


class CallSite:
    """Where a run made a model call, or is about to make the one that it is paused at."""

    def __init__(self, run: Run, number: int) -> None:
        self._run = run
        with run.reader:
            history, held = run.reader.history, run.reader.held_model_call()
            calls = list(history.model_calls)
            self.held = held if number == len(calls) + 1 else None
            if not (self.held or 1 <= number <= len(calls)):
                raise NotFoundError(f"This run has no model call {number}.")
            self.event: Event[Model] = (
                self.held.as_event(history.last_seq + 1) if self.held else calls[number - 1]
            )
            self._snapshot = last_by(history.snapshots, self.event.seq) or history.snapshots[0]
            self._agent = agent_of(history, self.event.get("frame", ""))
            # The task's calls that a fork gets replayed.
            self._replayed = [
                call for call in calls if call["key"] == self.event["key"] and call["occurrence"]
            ]
            self._tools = [
                call["tool"]
                for call in history.tool_calls
                if (call["key"], call["number"]) == (self.event["key"], self.event.get("within"))
            ]

    def fork(self, prompt: PromptChange | None = None) -> Run:
        """A fork before the call's task. A tool that made the call is to run again."""
        fork = self._run.fork(snapshot_id(self._snapshot), stay=True, run_tools=self._tools[:1])
        if prompt:
            resources, recorder = fork.driver.resources, fork.driver.recorder()
            value, _ = resources.codec.encode(asdict(prompt))
            recorder.add("prompt", {"name": self.event["name"], "agent": self._agent}, value)
            # A fork of this fork begins at this snapshot, and so keeps the prompt.
            last = fork.driver.history.snapshots[-1]
            recorder.add("snapshot", {**last.data, "store": store_version(resources.database)})
            recorder.flush()
        return fork

    def reach(self, fork: Run) -> ModelCall | None:
        """Run just the call's task in such a fork, and pause at the call. No model is asked.

        If the task now asks otherwise, as with the time in its prompt, it pauses at the first
        request that is new.
        """
        event, equal = self.event, itertools.count()
        earlier = sum(
            call["request"] == event["request"] and self._snapshot.seq < call.seq < event.seq
            for call in self._replayed
        )

        def is_it(call: ModelCall) -> bool:
            if call.repeats(event):
                return next(equal) == earlier
            return not any(map(call.repeats, self._replayed))

        driver = fork.driver
        goal = Goal(None, StopConditions(Breakpoints(()), model_call=is_it))
        with driver.command():
            driver.check_loop()
            if driver.live is None:
                driver.launch(goal)
            waiting = driver.live.gate.waiting if driver.live else ()
            task = next((task for task in waiting if task.key == event["key"]), None)
            if driver.live and task:
                driver.live.gate.aim(goal, task)
                driver.rest()
            return fork.reader.held_model_call()
