"""Long-term memory that can be seen as it was at any snapshot, and acts as the graph's own."""

from __future__ import annotations

import asyncio
import copy
import json
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, cast

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)
from langgraph.store.memory import InMemoryStore

from graphstep.compat.stores import habits_of
from graphstep.compat.watching import watching
from graphstep.storage.codec import Codec
from graphstep.storage.database import Database
from graphstep.storage.store_log import (
    BY_HAND,
    Address,
    StoreWrite,
    log_write,
    writes_of,
)

_ALL = 2**31 - 1
_ORDERING = {"$gt", "$gte", "$lt", "$lte"}


class Store(BaseStore):
    """One owner's writes, over those that it inherits, over the graph's own store.

    The owner is a project, or a fork. `inherited` names earlier owners, each with the last
    of its writes that counts, and `edits` come on top of those. The graph's own store is read
    and never written. With no owner, it is a view of the past and drops writes.
    """

    def __init__(
        self,
        database: Database,
        codec: Codec,
        owner: str | None,
        *,
        inherited: Sequence[tuple[str, int]] = (),
        edits: Sequence[StoreWrite] = (),
        beneath: BaseStore | None = None,
    ) -> None:
        self.owner = owner
        self.habits = habits_of(beneath)
        # An item may be given a time to live wherever the graph's store takes one. None expires.
        self.supports_ttl = beneath is None or beneath.supports_ttl
        self.ttl_config = beneath.ttl_config if beneath else None
        self.index_config = getattr(beneath, "index_config", None)
        self._database = database
        self._codec = codec
        self._beneath = beneath
        self._items = InMemoryStore(index=self.index_config)
        self._versions: dict[Address, int] = {}
        """The last write to each item."""
        self._indexes: dict[Address, Any] = {}
        self._unembedded: set[Address] = set()
        self._deleted: set[Address] = set()
        self._copies: dict[Address, tuple[object, dict[str, Any]]] = {}
        """Values of the graph's own store, each with the copy that nodes get in its place."""
        self._inherited, self._edits = list(inherited), list(edits)
        self._read_upto = 0
        self._lock = threading.Lock()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return self.batch_for(None if watching() else BY_HAND, list(ops))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        # An embedding or the store beneath may take long, or need this very event loop.
        return await asyncio.to_thread(self.batch, list(ops))

    def batch_for(self, by: str | None, ops: list[Op]) -> list[Result]:
        """`by` is the thread of the run that asks, if that is known."""
        with self._lock:
            self._catch_up()
            # As in LangGraph's stores, the reads of a batch do not see its writes.
            results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
            for op in ops:
                if isinstance(op, PutOp) and self.owner is not None:
                    self._put(op, by)
        return results if self.habits.shares_objects else _copy(results)

    def keep_change(self, item: Item, by: str) -> None:
        """Log an item's value that was changed in place, unless it has been replaced since.

        It does not wait for the lock, whose holder may be waiting for the caller's event loop.
        """
        address = item.namespace, item.key
        own = self.current(address)
        copied = self._copies.get(address) if address not in self._versions else None
        if (own and own.value is item.value) or (copied and copied[1] is item.value):
            op = PutOp(*address, item.value, self._indexes.get(address))
            version = self._log(op, item.created_at, item.updated_at, by)
            if known := self._versions.get(address):
                self._versions[address] = max(version, known)

    def current(self, address: Address) -> Item | None:
        """An item that this store has itself, as it holds it."""
        return self._own(address) if address in self._versions else None

    # Writing

    def _put(self, op: PutOp, by: str | None) -> None:
        address, habits = (op.namespace, op.key), self.habits
        if op.value is not None and not habits.shares_objects:
            value = _as_kept(op.value)
            op = op._replace(
                value=json.loads(habits.to_json(value)) if habits.to_json else _copy(value)
            )
        created = updated = habits.now()
        if habits.keeps_created_at and (old := self._get(address)):
            created = old.created_at
        # An embedding that fails must fail this write, and leave nothing in the log.
        self._apply(op, created, updated, embed=True)
        try:
            self._versions[address] = self._log(op, created, updated, by)
        except BaseException:
            self._forget()
            raise

    def _log(self, op: PutOp, created: datetime, updated: datetime, by: str | None) -> int:
        data = {"namespace": op.namespace, "key": op.key, "index": op.index}
        data |= {"created": created.isoformat(), "updated": updated.isoformat()}
        text = json.dumps(data if by is None else data | {"by": by})
        value = self._codec.dumps_typed(_as_kept(op.value))
        return log_write(self._database, cast(str, self.owner), text, value)

    def _apply(self, op: PutOp, created: datetime, updated: datetime, *, embed: bool) -> None:
        address = op.namespace, op.key
        self._items.batch([op if embed else op._replace(index=False)])
        if item := self._own(address):
            item.created_at, item.updated_at = created, updated
        else:
            self._deleted.add(address)
        self._versions.setdefault(address, 0)
        self._indexes[address] = op.index
        self._unembedded.discard(address)
        if item and not embed and self.index_config:
            self._unembedded.add(address)

    def _forget(self) -> None:
        """Read the log anew, since this holds a write that the log does not."""
        self._items = InMemoryStore(index=self.index_config)
        self._versions, self._read_upto = {}, 0
        self._unembedded, self._deleted = set(), set()

    def _catch_up(self) -> None:
        if not self._versions:
            inherited = (writes_of(self._database, who, 0, upto) for who, upto in self._inherited)
            for write in (*(write for writes in inherited for write in writes), *self._edits):
                self._replay(write)
        for write in writes_of(self._database, self.owner, self._read_upto):
            # What was written here is in place already, with the objects that it was given.
            if write.version > self._versions.get(write.address, 0):
                self._replay(write)
            self._read_upto = write.version

    def _replay(self, write: StoreWrite) -> None:
        op = PutOp(*write.address, self._codec.loads_typed(write.value), write.data["index"])
        self._apply(op, write.time("created"), write.time("updated"), embed=False)
        self._versions[write.address] = write.version

    # Reading

    def _read(self, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, GetOp):
            return self._get((op.namespace, op.key))
        return self._search(op) if isinstance(op, SearchOp) else self._namespaces(op)

    def _own(self, address: Address) -> Item | None:
        return self._items.get(*address)

    def _get(self, address: Address) -> Item | None:
        if self._beneath is None or address in self._versions:
            return self._own(address)
        item = cast("Item | None", self._beneath.batch([GetOp(*address, refresh_ttl=False)])[0])
        return item and self._apart(item)

    def _apart(self, item: Item) -> Any:
        """An item of the graph's own store, with a value that a node may change."""
        if not self.habits.shares_objects:
            return item
        address, item = (item.namespace, item.key), copy.copy(item)
        if self._copies.get(address, (None,))[0] is not item.value:
            self._copies[address] = item.value, _copy(item.value)
        item.value = self._copies[address][1]
        return item

    def _search(self, op: SearchOp) -> list[SearchItem]:
        if op.query:
            self._embed_the_rest()
        if self._beneath is None:
            return cast(list[SearchItem], self._items.batch([op])[0])
        end = op.offset + op.limit
        below = self._below(op._replace(offset=0, limit=end + len(self._versions)))
        own = op._replace(offset=0, limit=_ALL)
        if self.habits.to_json and op.filter:
            own = own._replace(filter={key: _as_in_sql(test) for key, test in op.filter.items()})
        above = cast(list[SearchItem], self._items.batch([own])[0])
        found = [item for item in below if (item.namespace, item.key) not in self._versions]
        if above and self.habits.to_json:
            found = self._newest_first(above, found)
        elif above:
            found = self._in_order_of_arrival(op, found + above)
        found.sort(key=lambda item: (item.score is None, -(item.score or 0)))
        return [
            item if (item.namespace, item.key) in self._versions else self._apart(item)
            for item in found[op.offset : end]
        ]

    def _below(self, op: SearchOp) -> list[SearchItem]:
        beneath = cast(BaseStore, self._beneath)
        return cast(list[SearchItem], beneath.batch([op._replace(refresh_ttl=False)])[0])

    def _newest_first(self, above: list[SearchItem], below: list[SearchItem]) -> list[SearchItem]:
        above.sort(key=lambda item: -self._versions[item.namespace, item.key])
        return sorted(above + below, key=_updated, reverse=True)

    def _in_order_of_arrival(self, op: SearchOp, found: list[SearchItem]) -> list[SearchItem]:
        """Namespace by namespace. An item that is overwritten keeps its place."""
        if not self.habits.shares_objects:
            return found
        earlier = self._below(SearchOp(op.namespace_prefix, limit=_ALL))
        namespaces = _ranks(item.namespace for item in (*earlier, *found))
        addresses = ((item.namespace, item.key) for item in earlier)
        places = _ranks(address for address in addresses if address not in self._deleted)
        return sorted(
            found,
            key=lambda item: (
                namespaces[item.namespace],
                places.get((item.namespace, item.key), sys.maxsize),
            ),
        )

    def _embed_the_rest(self) -> None:
        """Embeddings cost money, so those of earlier writes wait until a search needs them."""
        for address in list(self._unembedded):
            item = cast(Item, self._own(address))
            op = PutOp(*address, item.value, self._indexes[address])
            # One at a time: `InMemoryStore` refuses a batch in which two texts are equal.
            self._items.batch([op])
            new = cast(Item, self._own(address))
            new.value, new.created_at, new.updated_at = item.value, item.created_at, item.updated_at
            self._unembedded.discard(address)

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        whole = op._replace(max_depth=None, offset=0, limit=_ALL)
        written = {namespace for namespace, _ in self._versions}
        found = written.intersection(cast(list[Any], self._items.batch([whole])[0]))
        if self._beneath is not None:
            found.update(cast(list[Any], self._beneath.batch([whole])[0]))
        if self.habits.to_json:
            found -= {namespace for namespace, _ in self._deleted if self._is_empty(namespace)}
        cut = {namespace[: op.max_depth] for namespace in found}
        return sorted(cut)[op.offset : op.offset + op.limit]

    def _is_empty(self, namespace: tuple[str, ...]) -> bool:
        items = self._search(SearchOp(namespace, limit=_ALL - len(self._versions)))
        return all(item.namespace != namespace for item in items)


def open_store(
    database: Database, project: str, beneath: BaseStore | None = None, codec: Codec | None = None
) -> Store:
    """The store that a project's runs share."""
    return Store(
        database, codec or Codec(database), f"{database.prefix}project:{project}", beneath=beneath
    )


def _as_kept(value: Any) -> Any:
    """Older stores of LangGraph take any value, such as a text, and projects rely on that."""
    return dict(value) if isinstance(value, Mapping) else value


def _copy(value: Any) -> Any:
    """A deep copy, in which what cannot be copied, such as a connection, stays itself."""
    try:
        return copy.deepcopy(value)
    except Exception:
        if isinstance(value, dict):
            return {key: _copy(item) for key, item in value.items()}
        return [_copy(item) for item in value] if isinstance(value, list) else value


def _ranks(things: Iterable[Any]) -> dict[Any, int]:
    return {thing: rank for rank, thing in enumerate(dict.fromkeys(things))}


def _updated(item: Item) -> datetime:
    return item.updated_at if item.updated_at.tzinfo else item.updated_at.replace(tzinfo=UTC)


def _as_in_sql(test: Any) -> Any:
    """An item without the field fails a comparison, where in memory it would raise."""
    return {"$ne": None} | test if isinstance(test, dict) and _ORDERING & test.keys() else test
