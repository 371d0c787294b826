"""Storing a fork: a new run that goes on from a snapshot as if it had been reopened there.

Only the checkpoints that going on would read are copied, under their own ids, so that task
ids and namespaces still hold. The fork's past stays in its ancestors' journals.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import groupby

from langgraph.checkpoint.base import Checkpoint

from graphstep.common.phrases import suggestion
from graphstep.compat import channels, routing
from graphstep.engine import untracked
from graphstep.engine.forks.edit import CheckedEdit
from graphstep.engine.forks.rerouting import Rerouting, last_routing
from graphstep.engine.history import History, upto
from graphstep.engine.recorder import Recorder
from graphstep.engine.snapshot import snapshot_id
from graphstep.engine.states import untracked_writes
from graphstep.errors import InputError
from graphstep.storage import events
from graphstep.storage.checkpoint_rows import WriteRow, write_rows
from graphstep.storage.journal import Event
from graphstep.storage.store_log import copy_writes, store_version
from graphstep.storage.values.nodes import Frozen
from graphstep.views import RunCard


def tools_run_again(edit: CheckedEdit) -> list[str]:
    """The tools that the source called after the snapshot."""
    steps = edit.driver.history.steps
    later = steps[upto(steps, edit.snapshot.seq) :]
    return list(dict.fromkeys(tool for step in later for tool in step.get("tools", ())))


def _chosen_tools(edit: CheckedEdit, chosen: bool | Collection[str]) -> bool | list[str]:
    """Check which tools a fork is to run afresh. A source without recordings leaves no choice."""
    history = edit.driver.history
    called = dict.fromkeys(tool for step in history.steps for tool in step.get("tools", ()))
    if isinstance(chosen, bool):
        return chosen or bool(called and not history.tool_calls)
    names = [chosen] if isinstance(chosen, str) else list(chosen)
    for name in names:
        if name not in (known := [*called, *history.tools_to_come]):
            hint = suggestion(str(name), known) if known else "It has called none."
            raise InputError(f"This run has not called a tool named `{name}`. {hint}".strip())
    return names


def upcoming(edit: CheckedEdit, own_next: Counter[str]) -> Counter[str]:
    """The tasks that a fork begins with, given those of the edited graph's superstep."""
    tasks = Counter(edit.snapshot["next"])
    tasks.update(own_next)
    tasks.subtract(edit.boundary["next"])
    path = edit.boundary.get("path")
    # A subgraph with nothing left to do still has to return to its node.
    return +tasks or Counter([path] if path else [])


class Fork:
    """`instead` names a node to run in place of whatever was next."""

    def __init__(
        self,
        edit: CheckedEdit,
        card: RunCard,
        *,
        route: bool,
        replay: bool,
        run_tools: bool | Collection[str] = False,
        instead: str | None = None,
    ) -> None:
        self._edit = edit
        self._card = card
        self._replay = replay
        self._run_tools = _chosen_tools(edit, run_tools)
        self._instead = instead
        self._rerouting: Rerouting | None = edit.rerouting if route else None
        self._resources = resources = edit.driver.resources
        self._saver = resources.saver.of_run(card.id)
        self._recorder = Recorder(resources, card.id, edit.past)
        self._memory = edit.driver.store_history(edit.snapshot)
        if route and edit.keys and edit.graph is None:
            raise InputError(
                "This subgraph is made as its node runs, so it cannot be routed again."
            )

    def store(self) -> History:
        database = self._resources.database
        # They are copied, since the run in which they were made need not be an ancestor.
        with database.transaction(alone=bool(self._memory.edits)):
            copy_writes(database, self._card.id, self._memory.edits)
            self._record()
        return self._edit.past

    def _record(self) -> None:
        edit, recorder, resources = self._edit, self._recorder, self._resources
        recorder.defer(lambda: resources.runs.add(self._card, edit.snapshot.seq))
        recorder.add("fork", self._description())
        for boundary in self._heads():
            self._copy(boundary)
        first = upcoming(edit, self._own_next())
        if self._is_edited():
            version = store_version(resources.database)
            recorder.add("snapshot", {**edit.snapshot.data, "next": first, "store": version})
        if not first:
            recorder.add("end", {"status": "finished"})
        recorder.flush()

    def _is_edited(self) -> bool:
        return bool(self._edit.keys or self._instead)

    def _own_next(self) -> Counter[str]:
        if self._instead:
            return Counter([self._edit.full_name(self._instead)])
        if self._rerouting and self._rerouting.control:
            return Counter(self._rerouting.next)
        return self._edit.own_next

    def _description(self) -> events.Fork:
        edit = self._edit
        return {
            "source": snapshot_id(edit.snapshot),
            "replay": self._replay,
            "through": edit.driver.run_id,
            "store": self._memory.inherited,
            "frame": edit.boundary["frame"],
            "edits": edit.keys,
            "edges": self._rerouting.edges if self._rerouting else [],
            "dropped": self._abandoned_edges(),
            "tools": tools_run_again(edit),
            "run_tools": self._run_tools,
        }

    def _abandoned_edges(self) -> list[tuple[str, str]]:
        """The edges that led to what was next, and no longer is."""
        edit, rerouting = self._edit, self._rerouting
        if not (rerouting or self._instead):
            return []
        _, steps = last_routing(edit.past, edit.boundary, edit.states)
        changed = [step for step in steps if not rerouting or step["task"] in rerouting.routes]
        # An earlier fork at this place may have routed again already.
        forks = [f for f in edit.past.forks if f["edges"] and changed and f.seq > changed[-1].seq]
        return [(a, b) for event in forks[-1:] or changed for a, b in event.get("edges", ())]

    def _heads(self) -> Iterator[Event]:
        past = self._edit.past
        heads = past.open_frames()
        yield from heads
        # A subgraph with `checkpointer=True` has a namespace without task ids, and reads
        # its own last checkpoint there whenever it is next called.
        lasts = sorted((each[-1] for each in past.boundaries.values()), key=lambda last: last.seq)
        lasting = {last["ns"]: last for last in lasts if ":" not in last["ns"]}
        taken = {head["ns"] for head in heads}
        yield from (last for namespace, last in lasting.items() if namespace not in taken)

    def _copy(self, boundary: Event[events.Boundary]) -> None:
        edit, resources = self._edit, self._resources
        is_edited = boundary is edit.boundary and self._is_edited()
        source = resources.saver.of_run(boundary.run_id)
        row = source.require(boundary["ns"], boundary["checkpoint"])
        if is_edited:
            row = source.changed(row, self._edited_checkpoint())
        writes = self._writes(boundary, is_edited)
        self._recorder.keep(row.value, *(write.value for write in writes))
        self._recorder.defer(lambda: self._saver.copy_from(source, row, writes))
        data: events.Boundary = {
            **boundary.data,
            "origin": boundary.get("origin", boundary.seq),
            "edges": [],
        }
        value = resources.journal.value(boundary) if boundary.has_value else None
        if is_edited:
            rerouted = [channels.TASKS] if self._rerouting and not self._rerouting.control else []
            data |= {"edited": edit.keys + rerouted, "next": self._own_next()}
            value = self._edited_untracked()
        else:
            data.pop("edited", None)
        self._recorder.add("boundary", data, value)

    def _writes(self, boundary: Event, is_edited: bool) -> list[WriteRow]:
        """The writes of the tasks that had finished. The others run, and ask, again."""
        edit, codec = self._edit, self._resources.codec
        finished = {step["task"] for step in edit.states.finished(boundary, edit.snapshot.seq)}
        source = self._resources.saver.of_run(boundary.run_id)
        rows = source.rows.writes(boundary["checkpoint"]) if finished else []
        rows = [row for row in rows if row.task in finished]
        if not is_edited:
            return rows
        routes = self._rerouting.routes if self._rerouting else {}
        edited: list[WriteRow] = []
        for (task, path), group in groupby(rows, lambda row: (row.task, row.path)):
            own = list(group)
            kept = [
                (row.channel, row.value)
                for row in own
                if row.channel not in edit.keys
                and not (
                    task in routes and edit.graph and routing.is_control(edit.graph, row.channel)
                )
            ]
            # A task with no write left would count as one that has not run.
            for channel, value in routes.get(task) or [(channels.NO_WRITES, None)]:
                kept.append((channel, codec.encode(value)[0]))
            edited += write_rows(boundary["checkpoint"], task, path, own[-1].seq, kept)
        return edited

    def _edited_checkpoint(self) -> Checkpoint:
        edit, boundary = self._edit, self._edit.boundary
        source = self._resources.saver.of_run(boundary.run_id)
        checkpoint = source.frozen_checkpoint(boundary["ns"], boundary["checkpoint"])
        values, versions = checkpoint["channel_values"], checkpoint["channel_versions"]
        for key in edit.unset:
            values.pop(key, None)
            versions.pop(key, None)
        untracked_keys = channels.untracked_keys(edit.layout.specs)
        for key, value in edit.values.items():
            if key not in untracked_keys:
                values[key] = channels.as_stored(edit.layout.specs.get(key), value)
                # LangGraph saves only the channels that have a version.
                versions.setdefault(key, source.get_next_version(None, None))
        if edit.old_sends:
            values[channels.TASKS] = edit.sends
        if edit.graph and self._rerouting and self._rerouting.control:
            routing.take_control(edit.graph, checkpoint, self._rerouting.control)
        if edit.graph and self._instead:
            decoded = source.get(source.address(boundary["ns"], boundary["checkpoint"]))
            assert decoded is not None
            routing.only_next(edit.graph, checkpoint, decoded, self._instead)
            versions.setdefault(channels.TASKS, source.get_next_version(None, None))
        if isinstance(values.get(channels.TASKS), list):
            writes = [(channels.TASKS, send) for send in values[channels.TASKS]]
            hidden = untracked.without_secrets(writes, untracked_keys, self._resources.codec)
            values[channels.TASKS] = [send for _, send in hidden]
        return checkpoint

    def _edited_untracked(self) -> Frozen | None:
        edit, codec = self._edit, self._resources.codec
        keys = channels.untracked_keys(edit.layout.specs)
        kept = [
            (key, value)
            for key, value in untracked_writes(self._resources, edit.boundary)
            if key not in (*edit.keys, channels.TASKS)
        ]
        writes = kept + [(key, value) for key, value in edit.values.items() if key in keys]
        hidden = untracked.without_secrets(writes, keys, codec)
        return codec.encode({"writes": hidden})[0] if writes else None
