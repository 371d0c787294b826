"""The public way to read a run: its journal, what waits, what was asked and what failed."""

from __future__ import annotations

import contextvars
from dataclasses import replace
from typing import Any, Self

from langgraph.types import Interrupt

from graphstep import views
from graphstep.compat.optional import answer_schema, make_interrupt
from graphstep.engine.driver import Driver
from graphstep.engine.execution import ROOT_FRAME
from graphstep.engine.gate import Hold
from graphstep.engine.history import History
from graphstep.engine.lines.call_stack import CallStack
from graphstep.engine.questions import question
from graphstep.engine.recorded import topology_of
from graphstep.engine.replay.model_calls import ModelCall
from graphstep.engine.replay.tool_calls import ToolCall
from graphstep.engine.replay.tool_recordings import tool_notices
from graphstep.engine.resources import Resources
from graphstep.engine.settings import Settings
from graphstep.engine.stops import Stop
from graphstep.engine.task import Task
from graphstep.storage.journal import Event
from graphstep.storage.store import Store
from graphstep.structure.merge import merge

_DETAILED = 50


class RunReader:
    """Reads a run and never moves it. Code outside the engine gets one as `run.reader`.

    Inside `with run.reader:` the run stands still, so that all that is read belongs together.
    The properties may be read at any time; call the methods inside such a block.
    """

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._topology: tuple[object, views.Topology] | None = None

    def __enter__(self) -> Self:
        self._driver.monitor.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self._driver.monitor.release()

    @property
    def history(self) -> History:
        """The run's stored events, with those of a fork's ancestors, indexed."""
        return self._driver.history

    @property
    def resources(self) -> Resources:
        """The graph, its name and project, and the database that the run is stored in."""
        return self._driver.resources

    @property
    def settings(self) -> Settings:
        """The run's config and context, and the secrets to keep out of what is shown."""
        return self._driver.settings

    @property
    def store(self) -> Store:
        """The long-term store that the run's nodes use now."""
        return self._driver.store

    @property
    def is_live(self) -> bool:
        """Whether the graph is in mid-invocation in this process."""
        return self._driver.live is not None

    def store_at(self, snapshot: Event) -> Store:
        """The store as the step after a snapshot finds it. Writes to it are dropped."""
        return self._driver.store_at(snapshot)

    def context_at(self, event: Event) -> contextvars.Context:
        """A copy of the context variables that the graph had at an event."""
        return self._driver.context_at(event.seq).copy()

    def check_ready(self) -> None:
        """Raise unless the run has the graph and the secrets that it needs to go on."""
        self._driver.check_ready()

    def running(self) -> list[Task]:
        """The tasks that have begun and not ended."""
        live = self._driver.live
        return [task for task in live.gate.running if isinstance(task, Task)] if live else []

    def waiting(self, *, details: bool = True) -> list[views.Waiting]:
        """The tasks that wait, in the order that Step would take them."""
        driver = self._driver
        if driver.live:
            gate = driver.live.gate
            if not gate.waiting:
                return []
            tickets = dict.fromkeys([gate.first_in_line(), *gate.waiting])
            return [
                views.Waiting(
                    ticket.key, ticket.name, ticket.detail() if details and n < _DETAILED else ""
                )
                for n, ticket in enumerate(tickets)
            ]
        end = driver.history.end
        if end and end["status"] == "interrupted":
            return [views.Waiting(asked["key"], asked["node"]) for asked in end["asked"]]
        if end and end["status"] != "failed":
            return []
        return [
            views.Waiting(f"{name}#{n}", name)
            for name, count in driver.history.upcoming().items()
            for n in range(count)
        ]

    def stop(self) -> Stop | None:
        """The stop inside a task that the run is paused at, and that Step would go on from."""
        live = self._driver.live
        first = live.gate.first_in_line() if live and live.gate.waiting else None
        return first.stop if isinstance(first, Hold) else None

    def call_stack(self) -> CallStack | None:
        """The user's frames at the pause or the failure, while this process still has them."""
        execution, status = self._driver.execution, self._driver.status
        if status == "failed":
            return execution.failed_at if execution else None
        return stop.stack if status == "paused" and (stop := self.stop()) else None

    def where(self) -> views.Where | None:
        if self._driver.status != "paused":
            return None
        if stop := self.stop():
            return stop.where
        live = self._driver.live
        if live and live.gate.waiting:
            task = live.gate.first_in_line()
            return views.Where("task", task.name, task.name, task.detail())
        return next((views.Where("task", each.name, each.name) for each in self.waiting()), None)

    def held_model_call(self) -> ModelCall | None:
        live = self._driver.live
        calls = (ticket.model for ticket in (live.gate.waiting if live else ()))
        return next((call for call in calls if isinstance(call, ModelCall)), None)

    def held_tool_call(self, task: str | None = None) -> ToolCall | None:
        """`task` is the id of a waiting task, or the name of a tool, to pick among several."""
        held = self._driver.live.tool_calls.held() if self._driver.live else []
        stop = self.stop()  # That is the one which the user is shown.
        held = sorted(held, key=lambda call: not (call.hold and call.hold.stop is stop))
        names = ((call, (None, call.request.name, call.hold and call.hold.key)) for call in held)
        return next((call for call, known_as in names if task in known_as), None)

    def interrupts(self) -> list[Interrupt]:
        driver = self._driver
        end = driver.history.end
        if not end or end["status"] != "interrupted":
            return []
        if driver.execution and driver.execution.interrupts:
            return list(driver.execution.interrupts)
        return [
            make_interrupt(value, asked["id"], schema)
            for asked, (value, schema) in zip(
                end["asked"], driver.resources.value(end), strict=True
            )
        ]

    def questions(self) -> list[views.Question]:
        end = self._driver.history.end
        return [
            question(found.id, asked["node"], found.value, answer_schema(found))
            for found, asked in zip(
                self.interrupts(), end.get("asked", ()) if end else (), strict=True
            )
        ]

    def failure(self) -> views.Failure | None:
        end = self._driver.history.end
        if not end or end["status"] != "failed":
            return None
        frames = tuple(views.CodeFrame(**frame) for frame in end["failure"]["frames"])
        return views.Failure(**{**end["failure"], "frames": frames})

    def values(self) -> tuple[dict[str, Any], bool]:
        """A copy of the root graph's state, and whether that is a single value."""
        driver = self._driver
        states, history = driver.states, driver.history
        boundary = history.boundaries[ROOT_FRAME][-1]
        one_value = states.layout(boundary).one_value
        execution = driver.execution
        # After an answer, the live values are what the graph's own serializer gave.
        if not (execution and execution.root and not execution.gate.halted and not execution.error):
            return states.values(boundary, history.last_seq), one_value
        if (
            execution.root.loop.checkpoint_id != boundary["checkpoint"]
            or history.status == "failed"
        ):
            return states.values(boundary, history.last_seq), one_value
        written = {
            key for step in states.finished(boundary, history.last_seq) for key in step["wrote"]
        }
        stored = states.values(boundary, history.last_seq) if written else {}
        live = driver.resources.codec.copy(execution.root.values())
        return live | {key: stored[key] for key in written if key in stored}, one_value

    def topology(self) -> views.Topology:
        """The graph's topology, with the subgraphs, tasks and edges that the run has shown."""
        history = self._driver.history
        seen = (len(history.shapes), len(history.calls), len(history.edges))
        if self._topology is None or self._topology[0] != seen:
            self._topology = (seen, self._merged(history))
        return self._topology[1]

    def view(self, breakpoints: tuple[views.Breakpoint, ...]) -> views.RunView:
        driver = self._driver
        history, live, status = driver.history, driver.live, driver.status
        card = driver.resources.runs.card(driver.run_id)
        running = [task.name for task in self.running()]
        topology = self.topology()
        can_go_on = status != "stopped" and not live
        return views.RunView(
            card=replace(card, status=status),
            version=driver.monitor.version,
            snapshots=len(history.snapshots),
            reason=driver.execution.gate.reason if driver.execution and status == "paused" else "",
            waiting=tuple(self.waiting()) if status != "failed" else (),
            running=tuple(dict.fromkeys(running)) if status == "running" else (),
            questions=tuple(self.questions()),
            failure=self.failure(),
            breakpoints=breakpoints,
            notices=tuple(
                {**history.notices, **dict.fromkeys(self.cold_notices() + self._tool_notices())}
            ),
            secrets_needed=driver.settings.needed if can_go_on else (),
            shape=len(topology.nodes) + len(topology.edges),
            model_calls=len(history.model_calls),
            input_tokens=history.totals["input_tokens"],
            output_tokens=history.totals["output_tokens"],
            seconds=history.seconds,
            at_model=status == "paused" and self.held_model_call() is not None,
            where=self.where(),
        )

    def cold_notices(self) -> list[str]:
        """How going on from the database will differ from never having left."""
        history = self._driver.history
        if self._driver.execution or history.status != "paused":
            return []
        notices = [
            f"To get back inside `{event['name']}`, its code runs again up to where it paused."
            " The steps finished inside it do not."
            for event in history.unfinished()
            if not event["direct"]
        ]
        notices += [
            f"`{mark['name']}` {mark['unresumable']}, so going on from here may give another"
            " result than an unbroken run. To be sure, fork from before it began."
            for mark in history.unresumable_now()
        ]
        return notices

    def _tool_notices(self) -> list[str]:
        history = self._driver.history
        return [] if history.status in ("finished", "stopped") else tool_notices(history)

    def _merged(self, history: History) -> views.Topology:
        topology = self._driver.resources.topology
        calls = [
            views.Node(name, name.removeprefix(f"{caller}/"), caller, "task")
            for name, caller in history.calls.items()
        ]
        # Outermost first: a subgraph may run in a `@task`, and a `@task` in a subgraph.
        parts: list[tuple[str, Any]] = [
            (shape["path"], shape.data) for shape in history.shapes.values()
        ]
        parts += [(call.parent or "", call) for call in calls]
        for path, part in sorted(parts, key=lambda found: len(found[0])):
            if isinstance(part, views.Node):
                topology = merge(topology, nodes=[part])
            else:
                topology = merge(topology, subgraphs={path: topology_of(part)})
        return merge(topology, edges=history.edges)
