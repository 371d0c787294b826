"""All of a value, when the user asks for it: `workspace.service(WholeValues)`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from graphstep.views import Message
from graphstep.worker.services import call, served_by


@dataclass(frozen=True)
class KeyAt:
    """A key of the state, with the snapshot and the graph as `Workspace.value` takes them."""

    key: str
    at: int | None
    level: int | None
    frame: str | None


@served_by("graphstep.worker.reading.service:WholeValueService")
class WholeValues(Protocol):
    @call(repeatable=True, who="viewer")
    def text(self, run_id: str, place: KeyAt) -> str:
        """A text as it is, and any other value as State spells it."""

    @call(repeatable=True, who="viewer")
    def message(self, run_id: str, place: KeyAt, index: int) -> Message:
        """One message of a conversation, with nothing omitted."""
