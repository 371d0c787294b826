"""A graph's states one after another, each read in the time that its new parts take."""

from __future__ import annotations

from typing import Any

from graphstep.compat import channels
from graphstep.engine.history import History
from graphstep.engine.resources import Resources
from graphstep.engine.states import States
from graphstep.storage.checkpoints import Saver
from graphstep.storage.codec import Codec
from graphstep.storage.database import Database
from graphstep.storage.journal import Event
from graphstep.storage.values import nodes
from graphstep.storage.values.nodes import PartSource
from graphstep.storage.values.thawing import Thawer, Viewer


class SuccessiveStates:
    """For the boundaries of one frame, in order. The states share objects, so change none."""

    def __init__(self, resources: Resources, history: History, first: Event) -> None:
        self._codec = _Remembering(resources.database)
        self._states = States(resources, history, Saver(resources.database, self._codec))
        # A delta channel is read through its reducer, which might change what is shared.
        specs = self._states.layout(first).specs.values()
        if any(channels.describe(spec)["delta"] for spec in specs):
            self._states = States(resources, history, resources.viewer)
        self._last: tuple[Event | None, dict[str, Any]] = None, {}

    def at(self, boundary: Event) -> dict[str, Any]:
        if self._last[0] is not boundary:
            self._codec.earlier, self._codec.now = self._codec.now, {}
            self._last = boundary, self._states.values(boundary, boundary.seq)
        return self._last[1]


class _Remembering(Codec):
    """Keeps what each part of the last state was read as."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.earlier: dict[bytes, Any] = {}
        self.now: dict[bytes, Any] = {}

    def thawer(self, source: PartSource) -> Thawer:
        return _Reusing(source, self)


class _Reusing(Viewer):
    def __init__(self, source: PartSource, codec: _Remembering) -> None:
        super().__init__(source, codec.keeper)
        self._earlier, self._now = codec.earlier, codec.now

    def needs(self, digest: bytes) -> bool:
        return digest not in self._earlier and super().needs(digest)

    def extension(self, code: int, data: bytes) -> Any:
        if code != nodes.PART:
            return super().extension(code, data)
        value = self._earlier[data] if data in self._earlier else super().extension(code, data)
        self._now[data] = value
        return value
