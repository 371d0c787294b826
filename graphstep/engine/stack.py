"""The call stack of a run: frames hold tasks, and a task holds the frames of the graphs it calls.

These classes say what each part is. `frame.py` and `task.py` add what it does as it runs.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from graphstep.compat import channels
from graphstep.compat.loop import WatchedLoop
from graphstep.compat.tasks import PregelTask
from graphstep.engine.gate import ConcurrencySlots, Gate, Ticket
from graphstep.engine.resources import digest
from graphstep.engine.scopes import Scope
from graphstep.storage.codec import Codec
from graphstep.storage.values.freezing import Freezer


def task_key(frame_key: str, superstep: int, position: str, name: str) -> str:
    """A task's key lasts when an unsaved subgraph starts again, unlike LangGraph's task id."""
    return digest(f"{frame_key} {superstep} {position} {name}")


class FrameScope(Scope, ABC):
    """One invocation of a graph: the root, or a subgraph that the task `caller` has called."""

    def __init__(
        self,
        parent: Scope,
        loop: WatchedLoop,
        key: str,
        namespace: str,
        codec: Codec,
    ) -> None:
        self.loop = loop
        self.caller = caller = parent if isinstance(parent, TaskScope) else None
        self.outer: FrameScope | None = caller.frame if caller else None
        self.key = key
        self.namespace = namespace
        self.path = caller.name if caller else ""
        self.keys = list(channels.state_specs(loop.graph))
        self.untracked_keys = channels.untracked_keys(loop.graph.channels)
        self.freezer: Freezer = codec.freezer(self.outer.freezer if self.outer else None)
        self.at_end: dict[object, Callable[[], object]] = {}
        """What to do just before its next boundary is stored, each thing once."""
        self._slots: dict[int, ConcurrencySlots] = {}
        super().__init__(parent)

    def name_of(self, node: str) -> str:
        return f"{self.path}/{node}" if self.path else node

    def key_of(self, task: PregelTask) -> str:
        return task_key(self.key, self.loop.step, task.position, task.name)

    def values(self) -> dict[str, Any]:
        """The graph's live state, which must not be changed."""
        return channels.values_of(getattr(self.loop, "channels", {}), self.keys)

    def slots(self, depth: int) -> ConcurrencySlots:
        """Callers and their `@task`s have slots of their own, or callers could take them all."""
        if depth not in self._slots:
            limit = self.loop.user_limit
            self._slots[depth] = ConcurrencySlots(
                limit or self.loop.default_limit, limit is not None
            )
        return self._slots[depth]

    @abstractmethod
    def unfinished(self) -> int:
        """How many tasks of this superstep have not ended."""

    @abstractmethod
    def open_inner(self, caller: Any, loop: WatchedLoop, key: str, namespace: str) -> Any:
        """The frame of a graph that one of this frame's tasks calls."""

    @abstractmethod
    def task_ended(self, task: TaskScope) -> None: ...

    @abstractmethod
    def doom(self) -> None:
        """A task has failed, and the graph with it: start none of the tasks that wait."""

    @abstractmethod
    def note_mutations(self) -> None:
        """Mark each caller whose subgraph has changed its input in place."""

    @abstractmethod
    def store_writes(
        self, checkpoint_id: str, writes: Sequence[tuple[str, Any]], task_id: str, path: str
    ) -> list[str]:
        """Store a task's writes, and return the keys whose values could not be stored whole."""


class TaskScope(Ticket):
    """One run of a node or of a `@task`. Its parent is its frame, or the task that called it."""

    def __init__(self, gate: Gate, frame: FrameScope, pregel: PregelTask, parent: Scope) -> None:
        self.frame = frame
        self.pregel = pregel
        called_by = parent if isinstance(parent, TaskScope) else None
        self.caller: TaskScope | None = called_by or frame.caller
        self.depth: int = called_by.depth + 1 if called_by else int(pregel.is_call)
        self.checkpoint_id = frame.loop.checkpoint_id
        self.made_at = 0
        """The journal's position when the task was made."""
        self.inner = 0
        """How many tasks inside this one have not ended."""
        self.errors: list[BaseException] = []
        """The errors after which its retry policy ran it again."""
        self.usage: Counter[str] = Counter()
        name = f"{called_by.name}/{pregel.name}" if called_by else frame.name_of(pregel.name)
        super().__init__(gate, parent, frame.key_of(pregel), name, frame.slots(self.depth))
