"""The tasks that follow a checkpoint, worked out from what is stored.

No task's name is stored as such. It follows from the channels that trigger it, and is
matched to the task's writes by its path or by its id, which is a hash of the name.
"""

from __future__ import annotations

import contextlib
import re
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langgraph._internal._config import ensure_config
from langgraph._internal._constants import (
    INPUT,
    NS_END,
    NS_SEP,
    NULL_TASK_ID,
    PULL,
    PUSH,
)
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.constants import END, START
from langgraph.pregel import Pregel
from langgraph.pregel._algo import _uuid5_str, _xxhash_str, task_path_str
from langgraph.types import Send

from graphstep.common.encoded import Encoded
from graphstep.common.outcomes import Outcome
from graphstep.compat.channels import CONTROL_WRITES, ERROR_SOURCE_NODE
from graphstep.compat.optional import error_handlers
from graphstep.compat.stock_values import (
    CURRENT_FORMAT,
    ERROR,
    INTERRUPT,
    TASKS,
    Stored,
    UnreadableError,
    decode,
)

UNNAMED = "a task"
_TRIGGER = re.compile(r"(?:branch|join|start):(?:.*:)?(.+)", re.DOTALL)
_PULLED = f"~{PULL}, "
_CALLED = re.compile(rf"~{PUSH}, (~.*), (\d+), 0*1", re.DOTALL)
_COUNTERS = "counters_since_delta_snapshot"
_HANDLER = ", node_error_handler, "

Write = tuple[str, str, str, Encoded]


@dataclass(eq=False)
class Task:
    name: str
    id: str
    position: tuple[Any, ...] = ()
    """LangGraph's path of it. That of an error handler or an unknown task is left empty."""
    caller: Task | None = None
    """The task that called this `@task`."""
    writes: list[Write] = field(default_factory=list)
    rewired: bool = False
    """Its node has other edges into it than it had, so it would now get another id."""

    @property
    def is_node(self) -> bool:
        return bool(self.position) and self.caller is None

    @property
    def is_pushed(self) -> bool:
        return self.position[:1] != (PULL,)

    def written(self, channel: str) -> Encoded | None:
        return next((value for _, _, name, value in self.writes if name == channel), None)

    @property
    def output(self) -> list[Write]:
        return [write for write in self.writes if write[2] not in CONTROL_WRITES]

    @property
    def outcome(self) -> Outcome:
        """A task's error or question stays stored when it later succeeds."""
        if self.written(ERROR_SOURCE_NODE):
            return "handled"
        if self.output:
            return "done"
        if self.written(ERROR):
            return "failed"
        return "interrupted" if self.written(INTERRUPT) else "waiting"


@dataclass(frozen=True)
class Join:
    """The channel in which a node with several inputs counts those that have arrived."""

    sources: str
    counted: set[str]
    finished: bool | None
    """For a deferred node, whether all other work has."""

    @property
    def is_deferred(self) -> bool:
        return self.finished is not None

    def is_full(self, counted: set[str]) -> bool:
        return set(self.sources.split("+")) == set("+".join(counted).split("+"))

    def without(self, names: set[str]) -> Encoded:
        left = self.counted - names
        return Encoded(
            *JsonPlusSerializer().dumps_typed((left, False) if self.is_deferred else left)
        )


def read_join(channel: str, value: Encoded) -> Join | None:
    if not channel.startswith("join:"):
        return None
    counted, finished = _trigger(value)
    names = set(map(str, counted)) if isinstance(counted, list) else set()
    return Join(channel.removeprefix("join:").rpartition(":")[0], names, finished)


def _trigger(value: Encoded) -> tuple[Any, bool | None]:
    """The trigger of a deferred node also holds whether all other work has finished."""
    found = _readable(value)
    if isinstance(found, list) and len(found) == 2 and isinstance(found[1], bool):
        return found[0], found[1]
    return found, None


def _readable(value: Encoded | None) -> Any:
    with contextlib.suppress(UnreadableError):
        return value and decode(value)


def is_state_key(channel: str) -> bool:
    return channel in ("__root__", END) or not (
        _TRIGGER.fullmatch(channel) or re.fullmatch(r"__pregel_\w+|__\w+__", channel)
    )


def state_keys(stored: Stored) -> list[str]:
    """The keys that have been written. An older format also has a channel for each node."""
    nodes = stored.seen if stored.format < CURRENT_FORMAT else {}
    return sorted(key for key in stored.versions if is_state_key(key) and key not in nodes)


def triggered_node(channel: str) -> str | None:
    found = _TRIGGER.fullmatch(channel)
    return found[1] if found else None


def split_namespace(namespace: str) -> tuple[str, str, str, str]:
    """A subgraph's enclosing namespace, its node, that task's id, and which call of it this is.

    With `checkpointer=True` it has no id. The first call has no number.
    """
    *outer, last = namespace.split(NS_SEP)
    ordinal = last if outer and last.isdigit() else ""
    node, _, task_id = (outer.pop() if ordinal else last).partition(NS_END)
    return NS_SEP.join(outer), node, task_id, ordinal


def nodes_along(namespace: str) -> list[str]:
    """The nodes and `@task`s that a subgraph runs inside of, outermost first."""
    parts = namespace.split(NS_SEP)
    return [part.partition(NS_END)[0] for part in parts if part and not part.isdigit()]


def is_update_write(task_id: str, checkpoint_id: str) -> bool:
    """Whether `update_state` made a write, for a node that was not next."""
    with contextlib.suppress(ValueError):
        return task_id == str(uuid.uuid5(uuid.UUID(checkpoint_id), INTERRUPT))
    return False


def is_outside_write(task_id: str, checkpoint_id: str) -> bool:
    """Whether a write came with a `Command` or an input, and not from a task."""
    with contextlib.suppress(ValueError):
        return task_id in (NULL_TASK_ID, str(uuid.uuid5(uuid.UUID(checkpoint_id), INPUT)))
    return task_id == NULL_TASK_ID


def delta_lags(metadata: Mapping[str, Any]) -> dict[str, int]:
    """How many checkpoints back each delta channel last had its whole value stored."""
    try:
        counters = metadata.get(_COUNTERS) or {}
        return {key: int(supersteps) for key, (_, supersteps) in counters.items()}
    except (AttributeError, TypeError, ValueError, OverflowError):
        return {}


def own_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """What LangGraph itself needs. The rest came from a config, and may hold its keys."""
    own = {name: metadata[name] for name in ("source", "step", "parents") if name in metadata}
    return own | ({_COUNTERS: metadata[_COUNTERS]} if delta_lags(metadata) else {})


def recursion_limit(graph: Pregel[Any], config: Any) -> int:
    return int(ensure_config(graph.config, config)["recursion_limit"])


class Superstep:
    """With the graph, names are exact. `names` are those that a `@task` may have."""

    def __init__(
        self,
        stored: Stored,
        namespace: str,
        step: int,
        graph: Pregel[Any] | None = None,
        names: Iterable[str] = (),
    ) -> None:
        self._stored, self._namespace, self._step = stored, namespace, step
        self._graph, self._names = graph, list(names)

    def tasks(self, writes: Sequence[Write]) -> list[Task]:
        """The tasks that are due, then those that only their writes tell of."""
        due = [*self._pulled(), *self._sent()]
        by_id = {task.id: task for task in due}
        by_path = {task_path_str(task.position): task for task in due}
        others: list[Task] = []
        # A caller's path is the start of those of its calls.
        for write in sorted(writes, key=lambda write: write[1].count("~")):
            task_id, path = write[:2]
            if task_id not in by_id and not is_outside_write(task_id, self._stored.id):
                if not path and (name := self._signature(writes, task_id)):
                    path = f"{_PULLED}{name}"
                task = by_path.get(path)
                if task is None or task.writes:
                    others.append(task := self._other(task_id, path, by_path))
                task.rewired, task.id = task.id != task_id, task_id
                by_id[task_id] = task
            if task_id in by_id:
                by_id[task_id].writes.append(write)
        return self._paired(due, others)

    def _pulled(self) -> list[Task]:
        return [
            Task(node, self._id(node, PULL, *sorted(channels)), (PULL, node))
            for node, channels in sorted(self._triggers().items())
            if any(self._fires(channel, node) for channel in channels)
        ]

    def _sent(self) -> list[Task]:
        sends = _readable(self._stored.values.get(TASKS))
        return [
            Task(send.node, self._id(send.node, PUSH, str(index)), (PUSH, index, False))
            for index, send in enumerate(sends if isinstance(sends, list) else ())
            if isinstance(send, Send)
        ]

    def _triggers(self) -> Mapping[str, Sequence[str]]:
        if self._graph is not None:
            return {name: node.triggers for name, node in self._graph.nodes.items()}
        found: dict[str, set[str]] = defaultdict(set)
        for channel in self._stored.versions:
            if node := triggered_node(channel):
                found[node] |= {channel, f"branch:to:{node}"}
        for node, seen in self._stored.seen.items():
            if node != INTERRUPT:
                found[node] |= seen.keys()
        if not any(START in channels for channels in found.values()):
            found[START].add(START)
        return {node: sorted(channels) for node, channels in found.items()}

    def _fires(self, channel: str, node: str) -> bool:
        stored = self._stored
        if channel not in stored.values or channel not in stored.versions:
            return False
        version, seen = stored.versions[channel], stored.seen.get(node, {}).get(channel)
        if seen is not None and type(seen) is type(version) and version <= seen:
            return False
        if join := read_join(channel, stored.values[channel]):
            return join.is_full(join.counted) and join.finished is not False
        return not triggered_node(channel) or _trigger(stored.values[channel])[1] is not False

    def _other(self, task_id: str, path: str, by_path: dict[str, Task]) -> Task:
        if _HANDLER in path:
            failed = by_path.get(path.partition(_HANDLER)[0])
            handlers = error_handlers(self._graph)
            return Task(handlers.get(failed.name if failed else "", "error handler"), task_id)
        if path.startswith(_PULLED):
            name = path.removeprefix(_PULLED)
            by_path[path] = Task(name, task_id, (PULL, name))
            return by_path[path]
        if (call := _CALLED.fullmatch(path)) is None:
            return Task(UNNAMED, task_id)
        caller, index = self._caller(call[1], by_path), int(call[2])
        parts = PUSH, call[1], str(index)
        known = (name for name in self._names if self._id(name, *parts, inside=caller) == task_id)
        position = (PUSH, caller.position, index, True) if caller else ()
        by_path[path] = Task(next(known, f"task {index + 1}"), task_id, position, caller)
        return by_path[path]

    def _caller(self, path: str, by_path: dict[str, Task]) -> Task | None:
        # An entrypoint's name is unknown to its first checkpoint, until it has written.
        entry = by_path.get(f"{_PULLED}{START}")
        if path not in by_path and path.startswith(_PULLED) and entry and not entry.writes:
            entry.name = path.removeprefix(_PULLED)
            entry.id, entry.position = self._id(entry.name, PULL, START), (PULL, entry.name)
            by_path[path] = entry
        return by_path.get(path)

    def _paired(self, due: list[Task], others: list[Task]) -> list[Task]:
        """Without paths, a writer that matches no id is taken for the one task that is left."""
        silent = [task for task in due if not task.writes]
        strays = [task for task in others if task.name == UNNAMED or not task.is_pushed]
        if len(silent) == len(strays) == 1:
            [task], [stray] = silent, strays
            if stray.name == UNNAMED:
                stray.name, stray.position = task.name, task.position
            if task.name in (stray.name, START):
                due.remove(task)
        return [*due, *others]

    def _signature(self, writes: Iterable[Write], task_id: str) -> str:
        """In an older format a node also wrote its name, to a channel of that name."""
        names = (key for by, _, key, value in writes if by == task_id and _readable(value) == key)
        return next(names, "") if self._stored.format < CURRENT_FORMAT else ""

    def _place(self, name: str, inside: Task | None) -> str:
        around = self._namespace
        if inside:
            around = f"{self._place(inside.name, inside.caller)}{NS_END}{inside.id}"
        return f"{around}{NS_SEP}{name}" if around else name

    def _id(self, name: str, *parts: str, inside: Task | None = None) -> str:
        try:
            seed = uuid.UUID(self._stored.id).bytes
        except ValueError:
            seed = b""
        hashed = _xxhash_str if self._stored.format > 1 else _uuid5_str
        return hashed(seed, self._place(name, inside), str(self._step + 1), name, *parts)
