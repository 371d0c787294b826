"""The state as it was at any point of a run, read from the database."""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import Any, cast

from graphstep.compat import channels
from graphstep.compat.graphs import ROOT_KEY
from graphstep.engine.failures import summary
from graphstep.engine.history import COMPLETED, History, last_by
from graphstep.engine.recorded import RecordedGraph
from graphstep.engine.resources import Resources
from graphstep.errors import GraphstepError, RunStateError
from graphstep.storage.checkpoints import Saver
from graphstep.storage.journal import Event
from graphstep.storage.values.losses import STAND_IN
from graphstep.views import END

_NAMES = {ROOT_KEY: "state", END: "result", channels.RETURN: "result"}


def shown_name(key: str) -> str:
    """LangGraph's own names for a state that is one value would tell a user nothing."""
    return _NAMES.get(key, key)


def untracked_writes(resources: Resources, event: Event) -> list[tuple[str, Any]]:
    """The untracked writes that were kept with a boundary or a step."""
    return [(key, value) for key, value in (resources.value(event) or {}).get("writes", ())]


def steps_since(history: History, boundary: Event, seq: int) -> Iterable[Event]:
    """The tasks of a boundary's superstep that had ended by `seq`."""
    steps = history.supersteps.get((boundary["frame"], boundary["checkpoint"]), ())
    return [step for step in steps if step.seq <= seq]


def unedited(history: History, step: Event, writes: list[tuple[str, Any]], seq: int) -> Any:
    """A task's writes, without those to keys that a fork had set by hand by `seq`."""
    edited = {
        key
        for boundary in history.boundaries[step["frame"]]
        if step.seq < boundary.seq <= seq and boundary["checkpoint"] == step["checkpoint"]
        for key in boundary.get("edited", ())
    }
    return [(key, value) for key, value in writes if key not in edited]


@dataclass(frozen=True)
class Layout:
    """The keys of one graph's state."""

    specs: channels.Channels
    reducers: dict[str, str]
    one_value: bool
    """The state is one value, as an entrypoint's is."""

    @property
    def names(self) -> list[str]:
        return [shown_name(key) for key in self.reducers]

    def key(self, name: str) -> str:
        """The key that goes by this name."""
        return next((key for key in self.reducers if shown_name(key) == name), name)

    def whole(self, values: dict[str, Any]) -> Any:
        """The state in the form that LangGraph gives it."""
        return next(iter(values.values()), None) if self.one_value else values


class States:
    def __init__(self, resources: Resources, history: History, saver: Saver | None = None) -> None:
        self._resources = resources
        self._history = history
        self._saver = saver or resources.saver

    def stack(self, snapshot: Event) -> list[Event]:
        """The last boundary of each graph that a snapshot is inside of, the root first."""
        stack: list[Event] = []
        frame: str | None = snapshot["frame"]
        while frame and (boundary := last_by(self._history.boundaries[frame], snapshot.seq)):
            stack.append(boundary)
            frame = boundary.get("outer")
        return stack[::-1]

    def layout(self, boundary: Event) -> Layout:
        shape = self._history.shapes[boundary["shape"]] if boundary.get("shape") else None
        graph = self._resources.graph if shape is None else self._resources.subgraph(shape)
        if graph is not None and not isinstance(graph, RecordedGraph):
            specs = channels.state_specs(graph)
            reducers = {key: channels.reducer_name(spec) for key, spec in specs.items()}
            return Layout(specs, reducers, channels.is_one_value(graph))
        described = shape.data if shape else cast(RecordedGraph, graph).shape
        keys = described["keys"]
        known = {
            key: spec for key in keys if (spec := channels.rebuild(key, keys[key])) is not None
        }
        return Layout(known, {key: keys[key]["reducer"] for key in keys}, described["one_value"])

    def finished(self, boundary: Event, seq: int) -> list[Event]:
        """The tasks of the boundary's superstep whose writes counted by `seq`."""
        steps = steps_since(self._history, boundary, seq)
        return [step for step in steps if step["outcome"] in (*COMPLETED, "handled")]

    def values(self, boundary: Event, seq: int, only: str | None = None) -> dict[str, Any]:
        """A graph's state at a boundary, with the writes of the tasks finished by `seq`."""
        layout = self.layout(boundary)
        keys = [key for key in layout.reducers if only in (None, key)]
        specs = {key: layout.specs[key] for key in keys if key in layout.specs}
        saver = self._saver.of_run(boundary.run_id)
        place = boundary["ns"], boundary["checkpoint"]
        if (checkpoint := saver.read(*place, only)) is None:
            return {}
        try:
            state = channels.load(specs, checkpoint, saver, saver.address(*place))
        except GraphstepError:
            raise
        except Exception as error:  # A delta channel runs its reducer over the stored writes.
            raise RunStateError(
                f"This state cannot be rebuilt from its stored writes: {summary(error)}."
                " Has a reducer changed since?"
            ) from error
        channels.apply(state, untracked_writes(self._resources, boundary))
        finished = self.finished(boundary, seq)
        done = {step["task"] for step in finished}
        pending = saver.rows.writes(boundary["checkpoint"]) if done else []
        written = saver.written(
            [row for row in pending if row.task in done and row.channel in specs]
        )
        channels.apply(state, written + self._untracked_writes(finished, seq))
        values = channels.values_of(state, specs)
        for key in keys - specs.keys():
            if key in checkpoint["channel_versions"]:
                unknown = {STAND_IN: "value with an unknown reducer"}
                values[key] = checkpoint["channel_values"].get(key, unknown)
        return {key: values[key] for key in keys if key in values}

    def writes(self, step: Event, but: Container[str] = ()) -> list[tuple[str, Any]]:
        """What a task returned, by channel. Stored writes to the keys in `but` are not read."""
        saver = self._saver.of_run(step.run_id)
        rows = saver.rows.writes(step["checkpoint"], step["task"])
        written = saver.written([row for row in rows if row.channel not in but])
        return written + untracked_writes(self._resources, step)

    def _untracked_writes(self, steps: Iterable[Event], seq: int) -> list[tuple[str, Any]]:
        return [
            write
            for step in steps
            if step.has_value
            for write in unedited(self._history, step, untracked_writes(self._resources, step), seq)
        ]
