"""What a program has asked of a graph, read from the loop that LangGraph made for it."""

from __future__ import annotations

from typing import Any

from langgraph._internal._constants import CONF, CONFIG_KEY_RESUME_MAP, CONFIG_KEY_RUNTIME
from langgraph.pregel import Pregel
from langgraph.pregel._loop import AsyncPregelLoop
from langgraph.types import Command

_POSITIONS = ("checkpoint_id", "checkpoint_ns", "checkpoint_map")
_KEPT = ("recursion_limit", "max_concurrency", "tags", "run_name")


class Invocation:
    """One `invoke()` or `stream()` of a root graph, just after it has taken its input."""

    def __init__(self, loop: Any) -> None:
        self._loop = loop
        self.graph: Pregel[Any] = loop._migrate_checkpoint.__self__
        self.input = loop.input
        self.store = loop.store
        self.is_async = isinstance(loop, AsyncPregelLoop)
        thread = loop.checkpoint_config[CONF].get("thread_id") if loop.checkpointer else None
        self.thread: str | None = None if thread is None else str(thread)
        """The thread in its checkpointer. Without a checkpointer, an id joins no invocations."""
        has_saved = loop.checkpoint["id"] != loop.checkpoint_id_saved
        self.is_resuming = not (has_saved and loop.checkpoint_metadata.get("source") == "input")
        """It goes on with the tasks that were next, and has no new input."""
        is_first = not self.is_resuming and loop.checkpoint_metadata["step"] < 0
        self.goes_on_from: str | None = None if is_first else loop.checkpoint_id_saved
        """The id of the checkpoint that it read, if its thread has one."""
        parent = loop.parent_of_read and loop.parent_of_read[CONF].get("checkpoint_id")
        self.checkpoints_read: list[str] = [each for each in (self.goes_on_from, parent) if each]
        """The id of that checkpoint, and the id of its parent."""

    @property
    def context(self) -> Any:
        return getattr(self._loop.config[CONF].get(CONFIG_KEY_RUNTIME), "context", None)

    def config(self) -> dict[str, Any]:
        """The config for a fork: without the program's callbacks, checkpointer and position."""
        config = self._loop.config
        kept = {key: config[key] for key in _KEPT if config.get(key)}
        for part in ("metadata", CONF):
            kept[part] = {
                key: value
                for key, value in (config.get(part) or {}).items()
                if key not in _POSITIONS and not str(key).startswith("__pregel")
            }
        return kept

    def answers(self, asked: list[str]) -> dict[str, Any]:
        """What it answers to each of these interrupts, by id."""
        resume = self.input.resume if isinstance(self.input, Command) else None
        if resume is None:
            return {}
        if self._loop.config[CONF].get(CONFIG_KEY_RESUME_MAP) is resume:
            return {id: resume[id] for id in asked if id in resume}
        return dict.fromkeys(asked[:1], resume)
