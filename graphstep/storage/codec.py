"""Values to nodes and parts, and back: the door to `values/`."""

from __future__ import annotations

import copy
from contextlib import nullcontext
from typing import Any
from weakref import WeakKeyDictionary

from graphstep.common.collector import collector_paused
from graphstep.common.encoded import Encoded
from graphstep.common.secrets import Secrets
from graphstep.compat.serde import can_pack
from graphstep.errors import StorageError
from graphstep.storage.database import Database
from graphstep.storage.values.bundles import bundled, unbundled
from graphstep.storage.values.freezing import Freezer
from graphstep.storage.values.keeper import Keeper
from graphstep.storage.values.losses import Withheld
from graphstep.storage.values.nodes import INLINE_LIMIT, Frozen, PartSource
from graphstep.storage.values.thawing import Thawer, Viewer

_keepers: WeakKeyDictionary[object, Keeper] = WeakKeyDictionary()


class Codec:
    """Brings back the very values that it was given, with their types.

    What cannot be copied, such as a connection, and what is secret, stays in memory for as long
    as the `database` is open. After that a stand-in names it.
    """

    def __init__(self, database: Database | None = None) -> None:
        self.keeper = _keepers.setdefault(database.backend, Keeper()) if database else Keeper()
        self.secrets = Secrets()
        """None of these is stored, whether in a text, an object or a pickle."""
        self._thawer = Thawer

    def viewing(self) -> Codec:
        """One that reads long conversations quickly, and whose values must not be changed."""
        viewer = copy.copy(self)
        viewer._thawer = Viewer
        return viewer

    def freezer(self, outer: Freezer | None = None) -> Freezer:
        """For a series of values that have much in common, such as one graph's states."""
        return Freezer(self.keeper, outer, self.secrets)

    def thawer(self, source: PartSource) -> Thawer:
        """For several values of one run, or to learn what was lost of them."""
        return self._thawer(source, self.keeper, self.secrets)

    def encode(self, value: object) -> tuple[Frozen, bool]:
        """The value as it is now, and whether all of it can be stored."""
        frozen, losses = self.freezer().freeze(value)
        return frozen, not losses

    def dumps_typed(self, value: object) -> Encoded:
        """The value with all its parts, for a table that has no run."""
        return bundled(self.encode(value)[0])

    def loads_typed(self, value: Frozen | tuple[str, bytes], thawer: Thawer | None = None) -> Any:
        """A new copy of what `encode` or `dumps_typed` was given, or LangGraph's serializer."""
        try:
            frozen = value if isinstance(value, Frozen) else unbundled(Encoded(*value))
            is_small = len(frozen.node) < INLINE_LIMIT and b"\xd8" not in frozen.node
            with nullcontext() if is_small else collector_paused():
                return (thawer or self.thawer(frozen.reader())).read(frozen.node)
        except (ValueError, TypeError) as error:
            raise StorageError(f"The database holds a damaged value ({error}).") from error

    def copy(self, value: object) -> Any:
        """What a fork would get of the value."""
        return self.loads_typed(self.encode(value)[0])

    def can_store(self, value: object) -> bool:
        """Whether it is data that LangGraph's own serializer takes, and not some other object."""
        return can_pack(value)

    def stand_in(self, value: object) -> Withheld:
        """What to encode in place of a value that must stay out of the database."""
        return Withheld(value)
