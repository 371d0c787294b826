"""The worker's side of `WholeValues`."""

from __future__ import annotations

from typing import Any

from graphstep.analysis.inspector import Inspector
from graphstep.analysis.messages import is_conversation, message_view
from graphstep.engine.values.spelling import in_full
from graphstep.errors import NotFoundError
from graphstep.views import Message
from graphstep.worker.host import Host
from graphstep.worker.reading.api import KeyAt


class WholeValueService:
    def __init__(self, host: Host) -> None:
        self._host = host

    def text(self, run_id: str, place: KeyAt) -> str:
        value = self._value(run_id, place)
        return value if type(value) is str else in_full(value)

    def message(self, run_id: str, place: KeyAt, index: int) -> Message:
        value = self._value(run_id, place)
        if not (is_conversation(value) and 0 <= index < len(value)):
            raise NotFoundError(f"`{place.key}` has no message {index + 1} here.")
        return message_view(value[index], None)

    def _value(self, run_id: str, place: KeyAt) -> Any:
        with self._host.using(run_id) as run:
            return Inspector(run).value_of(place.key, place.at, place.level, place.frame)
