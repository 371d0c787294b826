"""Notes: data that watchers attach to the task they run in, such as a log line or a trace."""

from __future__ import annotations

from graphstep.compat.watching import watching
from graphstep.engine.resources import Resources
from graphstep.engine.task import Task
from graphstep.storage.journal import Event
from graphstep.views import Json


def current_task() -> Task | None:
    """The watched task that the calling code runs for. None outside the debugger."""
    caller = watching()
    return caller if isinstance(caller, Task) else None


def note(topic: str, data: Json) -> None:
    """Keep data with the current task's step. It may still be added to until the task ends."""
    if task := current_task():
        task.notes.setdefault(topic, []).append(data)


def notes_of(resources: Resources, step: Event, topic: str) -> list[Json]:
    if topic not in step.get("notes", ()):
        return []
    found: list[Json] = resources.value(step)["notes"][topic]
    return found
