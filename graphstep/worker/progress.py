"""What a run's busy tasks have said so far: their models' tokens and waits, and their prints.

It only listens. A model that does not stream by itself is not made to, for that would change
its request and its reply's metadata.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID
from weakref import WeakKeyDictionary

from graphstep.analysis.views import OUTPUT_TOPIC
from graphstep.engine.lifecycle import LifecycleHook, add_hook
from graphstep.engine.notes import current_task
from graphstep.engine.run import Run
from graphstep.engine.task import Task
from graphstep.models.providers.waits import hear_waits, wait_notice
from graphstep.project.output import printed
from graphstep.worker.api import Progress

_SHOWN_TASKS = 4
_SHOWN_CHARACTERS = 2_000
_SHOWN_PARTS = 3
_ANNOUNCE_SECONDS = 0.1


@dataclass
class _Reply:
    call: UUID | None
    pieces: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    wait: str = ""
    announced: float = 0.0


_replies: WeakKeyDictionary[Task, _Reply] = WeakKeyDictionary()
"""Each task's latest."""


class _Tokens(LifecycleHook):
    def on_token(self, call: UUID, token: object, chunk: object) -> None:
        _hear(call, chunk, token)


def hear_tokens() -> None:
    """Once in a process. A callback handler would do too, but a node could see it in its config."""
    add_hook(_Tokens())
    hear_waits(_hear_wait)


def progress(run: Run) -> tuple[Progress, ...]:
    with run.reader:
        tasks = run.reader.running()
    scrub = run.reader.settings.scrub
    talking = [task for task in tasks if task in _replies or OUTPUT_TOPIC in task.notes]
    return tuple(_progress(task, scrub) for task in talking[:_SHOWN_TASKS])


def _progress(task: Task, scrub: Callable[[str], str]) -> Progress:
    reply = _replies.get(task) or _Reply(None)
    said = _tail(scrub("".join(reply.pieces)))
    parts = printed(task.notes.get(OUTPUT_TOPIC, ()))[-_SHOWN_PARTS:]
    return Progress(
        task.name,
        said,
        tuple(replace(part, text=_tail(scrub(part.text))) for part in parts),
        thinking="" if said.strip() else _tail(scrub("".join(reply.thoughts))),
        wait=reply.wait,
    )


def _tail(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else "…" + text[-_SHOWN_CHARACTERS:]


def _hear(call: UUID, chunk: Any, token: object) -> None:
    if (task := current_task()) is None:
        return
    task.gate.check()  # Stop ends the reply here, and with it the cost.
    reply = _replies.get(task)
    if reply is None or reply.call != call:
        reply = _replies[task] = _Reply(call)
    message = getattr(chunk, "message", None)
    reply.pieces.append(token if isinstance(token, str) else getattr(message, "text", ""))
    if thought := getattr(message, "additional_kwargs", {}).get("reasoning_content"):
        reply.thoughts.append(str(thought))
    for part in getattr(message, "tool_call_chunks", ()):
        name = f"\ncalls {part['name']} " if part.get("name") else ""
        reply.pieces.append(name + (part.get("args") or ""))
    if (now := time.monotonic()) - reply.announced > _ANNOUNCE_SECONDS:
        reply.announced = now
        _announce(task)


def _hear_wait(seconds: float) -> None:
    if task := current_task():
        _replies[task] = _Reply(None, wait=wait_notice(seconds))
        _announce(task)


def _announce(task: Task) -> None:
    """The page asks less and less often while the run's version stays the same."""
    with task.execution.monitor:
        task.execution.monitor.changed(may_rest=False)
