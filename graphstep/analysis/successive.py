"""A run's states or writes one after another, each read in the time that its new parts take."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphstep.analysis.messages import is_message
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

_MOST_PARTS = 8192
_DEPTH = 4


class SuccessiveStates:
    """For the boundaries of one frame, in order. The states share objects, so change none."""

    def __init__(
        self, resources: Resources, history: History, first: Event, only: str | None = None
    ) -> None:
        self._only = only
        self._codec = _Remembering(resources.database)
        self._states = States(resources, history, Saver(resources.database, self._codec))
        # A delta channel is read through its reducer, which might change what is shared.
        specs = self._states.layout(first).specs.values()
        if any(channels.describe(spec)["delta"] for spec in specs):
            self._states = States(resources, history, resources.viewer)
        self._last: tuple[Event | None, dict[str, Any]] = None, {}

    def at(self, boundary: Event) -> dict[str, Any]:
        if self._last[0] is not boundary:
            self._codec.forget_earlier()
            self._last = boundary, self._states.values(boundary, boundary.seq, self._only)
        return self._last[1]


class Write(NamedTuple):
    key: str
    value: Any
    news: Any
    """The value, less most of the items of its lists that the key's last write had too."""


class SuccessiveWrites:
    """A node often returns all of a long list to change one item. Change none of the values."""

    def __init__(self, resources: Resources, history: History) -> None:
        self._codec = _Remembering(resources.database)
        self._states = States(resources, history, Saver(resources.database, self._codec))
        self._last: dict[str, Any] = {}

    def of(self, step: Event) -> list[Write]:
        if len(self._codec.now) > _MOST_PARTS:
            self._codec.forget_earlier()
        writes = []
        for key, value in self._states.writes(step):
            if key in step["wrote"] or key == channels.RETURN:
                writes.append(Write(key, value, _news(self._last.get(key), value)))
                self._last[key] = value
        return writes


def _news(old: Any, new: Any, depth: int = 0) -> Any:
    if type(old) is type(new) is list:
        known = set(map(id, old))
        return [item for item in new if id(item) not in known]
    if type(old) is type(new) is dict and depth < _DEPTH and not is_message(new):
        return {key: _news(old.get(key), item, depth + 1) for key, item in new.items()}
    return new


class _Remembering(Codec):
    """Keeps what each part was read as, until it has gone unused between two `forget_earlier`."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.earlier: dict[bytes, Any] = {}
        self.now: dict[bytes, Any] = {}

    def forget_earlier(self) -> None:
        self.earlier, self.now = self.now, {}

    def thawer(self, source: PartSource) -> Thawer:
        return _Reusing(source, self)


class _Reusing(Viewer):
    def __init__(self, source: PartSource, codec: _Remembering) -> None:
        super().__init__(source, codec.keeper)
        self._earlier, self._now = codec.earlier, codec.now

    def needs(self, digest: bytes) -> bool:
        return digest not in self._now and digest not in self._earlier and super().needs(digest)

    def extension(self, code: int, data: bytes) -> Any:
        if code != nodes.PART:
            return super().extension(code, data)
        if data not in self._now:
            is_known = data in self._earlier
            self._now[data] = self._earlier[data] if is_known else super().extension(code, data)
        return self._now[data]
