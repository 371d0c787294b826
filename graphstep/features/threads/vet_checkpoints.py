"""The checkpoints and writes that a copy takes along, vetted so that they are safe to load."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from graphstep.common.encoded import Encoded
from graphstep.compat.stock_tasks import Write, delta_lags, own_metadata
from graphstep.compat.stock_values import CURRENT_FORMAT, RESUME, Stored, UnreadableError
from graphstep.compat.vetting import Vetter
from graphstep.errors import InputError
from graphstep.features.threads.tables import StoredWrite
from graphstep.features.threads.thread import Point, Thread
from graphstep.storage.conversion import Converter, StockCheckpoint


class Cargo:
    """Nothing of the other database reaches ours, or our decoder, except through `load`."""

    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self._vetter = Vetter()
        self._checkpoints: dict[Point, Encoded] = {}
        self._writes: dict[Point, list[Write]] = defaultdict(list)

    @property
    def defused(self) -> list[str]:
        """The classes whose objects were left as their plain contents."""
        return sorted(self._vetter.defused)

    def load(self, point: Point) -> tuple[Stored, list[StoredWrite]]:
        """A checkpoint and its writes, vetted. Raises `UnreadableError`."""
        if point.problem or point.step is None:
            raise UnreadableError(f"its metadata is damaged ({point.problem or 'it has no step'})")
        stored = self._thread.stored(point)
        if stored.format < CURRENT_FORMAT:
            raise UnreadableError("a LangGraph older than 0.5 wrote it, in another layout")
        values = {key: self._vetted(key, value) for key, value in stored.values.items()}
        writes = [
            write._replace(value=self._vetted(write.channel, write.value))
            for write in self._thread.writes(point)
        ]
        return replace(stored, id=point.id, values=values), writes

    def take(self, point: Point, stored: Stored) -> None:
        """With those that its delta channels are rebuilt from. Raises `UnreadableError`."""
        lag = max(delta_lags(point.metadata).values(), default=0)
        missing = {}
        for earlier in point.last_ancestors(lag):
            if earlier in self._checkpoints:
                break
            try:
                missing[earlier] = self.load(earlier)
            except UnreadableError as error:
                raise UnreadableError(f"it builds on step {earlier.step}, and {error}") from None
        for earlier, (checkpoint, writes) in missing.items():
            self._checkpoints[earlier] = checkpoint.joined()
            self.take_writes(earlier, writes)
        self._checkpoints[point] = stored.joined()

    def take_writes(self, point: Point, writes: Iterable[Write]) -> None:
        """Answers are left out: a run keeps them in its journal, and a fork asks again."""
        self._writes[point] += [write for write in writes if write[2] != RESUME]

    def unload(self, converter: Converter) -> None:
        for point, encoded in self._checkpoints.items():
            parent = point.parent.id if point.parent and point.parent in self._checkpoints else None
            metadata, writes = own_metadata(point.metadata), self._writes[point]
            converter.store(
                StockCheckpoint(point.namespace, point.id, parent, encoded, metadata, writes)
            )

    def _vetted(self, key: str, value: Encoded) -> Encoded:
        # Postgres keeps plain values as JSON. Anything richer in JSON is LangGraph.js's.
        if value.type == "json" and b'"lc":' in value.data and not value.data.startswith(b'"'):
            raise UnreadableError(f"`{key}` was written by LangGraph.js")
        try:
            return self._vetter.vet(value)
        except InputError as error:
            reason = str(error).removeprefix("A value ").removeprefix("A stored value ")
            raise UnreadableError(f"`{key}` {reason.removesuffix('.')}") from None
