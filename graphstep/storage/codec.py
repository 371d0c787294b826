"""Values to bytes and back, in LangGraph's own format, also those that it refuses."""

from __future__ import annotations

import uuid
from contextlib import nullcontext
from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Send

from graphstep.common.collector import collector_paused
from graphstep.compat.optional import with_arg
from graphstep.compat.serde import know_classes, pack
from graphstep.errors import StorageError
from graphstep.storage.journal import Encoded

STAND_IN = "__not_stored__"
_STAND_IN_BYTES = STAND_IN.encode()
_DEPTH_LIMIT = 100
_LARGE = 50_000


class EncodedCheckpoint(dict[str, Any]):
    """A checkpoint that was serialized before later steps could change it in place."""

    def __init__(self, checkpoint_id: str, encoded: Encoded) -> None:
        super().__init__(id=checkpoint_id)
        self.encoded = encoded


def is_stand_in(value: object) -> bool:
    return isinstance(value, dict) and STAND_IN in value


class Codec(JsonPlusSerializer):
    """LangGraph's serializer, which leaves a stand-in for a value that it cannot store.

    A graph that holds a connection in its state runs under a plain `invoke()`, so it must
    run here too. The value itself is kept in memory, for as long as this object lives.
    """

    def __init__(self, graph: object = None) -> None:
        super().__init__()
        know_classes(self, graph)
        self._kept: dict[str, object] = {}
        self._prefix = uuid.uuid4().hex

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        if isinstance(obj, EncodedCheckpoint):
            return obj.encoded
        return obj if isinstance(obj, Encoded) else super().dumps_typed(obj)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        try:
            with collector_paused() if len(data[1] or b"") > _LARGE else nullcontext():
                value = super().loads_typed(data)
        except (ValueError, TypeError, NotImplementedError) as error:
            raise StorageError(f"The database holds a damaged value ({error}).") from error
        return self.revive(value, []) if _STAND_IN_BYTES in (data[1] or b"") else value

    def encode(self, value: object) -> tuple[Encoded, bool]:
        """The value's bytes, and whether they hold all of it."""
        if encoded := self._attempt(value):
            return encoded, True
        return Encoded(*super().dumps_typed(self._salvage(value))), False

    def can_store(self, value: object) -> bool:
        return self._attempt(value) is not None

    def stand_in(self, value: object) -> dict[str, str]:
        token = f"{self._prefix}:{id(value)}"
        self._kept[token] = value
        return {STAND_IN: type(value).__name__, "token": token}

    def revive(self, value: Any, missing: list[str]) -> Any:
        """Put kept values back for their stand-ins; the types of the rest go to `missing`."""
        if is_stand_in(value):
            if value["token"] not in self._kept:
                missing.append(value[STAND_IN])
            return self._kept.get(value["token"], value)
        if type(value) is dict:
            return {key: self.revive(item, missing) for key, item in value.items()}
        if type(value) is list:
            return [self.revive(item, missing) for item in value]
        if isinstance(value, Send):
            return with_arg(value, self.revive(value.arg, missing))
        return value

    def _attempt(self, value: object) -> Encoded | None:
        try:
            if type(value) in (dict, list, Send):
                return Encoded("msgpack", pack(value))
            return Encoded(*super().dumps_typed(value))
        except (TypeError, ValueError):
            return None

    def _salvage(self, value: Any, depth: int = 0) -> object:
        if self.can_store(value):
            return value
        if depth < _DEPTH_LIMIT:
            if type(value) is dict and self.can_store(dict.fromkeys(value)):
                return {key: self._salvage(item, depth + 1) for key, item in value.items()}
            if type(value) in (list, tuple):
                return [self._salvage(item, depth + 1) for item in value]
            if isinstance(value, Send):
                return with_arg(value, self._salvage(value.arg, depth + 1))
        return self.stand_in(value)
