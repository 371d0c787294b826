"""Long-term memory as a log of writes, so that it can be seen as it was at any snapshot."""

from __future__ import annotations

import asyncio
import copy
import json
import threading
from collections.abc import Iterable, Sequence
from typing import Any, cast

from langgraph.store.base import (
    BaseStore,
    GetOp,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)
from langgraph.store.memory import InMemoryStore

from graphstep.storage.codec import Codec
from graphstep.storage.database import Database


def store_version(database: Database) -> int:
    """The number of the last write to any store."""
    version: int = database.rows("SELECT coalesce(max(id), 0) FROM graphstep_store")[0][0]
    return version


class Store(BaseStore):
    """One owner's writes, over those that it inherits, over the graph's own store.

    The owner is a project, or a fork. `inherited` names earlier owners, each with the last
    of its writes that counts. The graph's own store is read and never written. With no
    owner, it is a view of the past and drops writes.
    """

    def __init__(
        self,
        database: Database,
        codec: Codec,
        owner: str | None,
        *,
        inherited: Sequence[tuple[str, int]] = (),
        beneath: BaseStore | None = None,
    ) -> None:
        self.owner = owner
        self._database = database
        self._codec = codec
        self._beneath = beneath
        self._items = InMemoryStore(index=getattr(beneath, "index_config", None))
        self._written: set[tuple[tuple[str, ...], str]] = set()
        self._unread = list(inherited)
        self._read_upto = 0
        self._lock = threading.Lock()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        # As in LangGraph's stores, the reads of a batch do not see its writes.
        ops = list(ops)
        with self._lock:
            self._catch_up()
            results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        for op in ops:
            if isinstance(op, PutOp) and self.owner is not None:
                self._log(op)
        return copy.deepcopy(results)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        # An embedding or the store beneath may take long, or need this very event loop.
        return await asyncio.to_thread(self.batch, list(ops))

    def _log(self, op: PutOp) -> None:
        value, _ = self._codec.encode(op.value)
        data = json.dumps({"namespace": op.namespace, "key": op.key, "index": op.index})
        # Alone, so that writes are stored in the order of their numbers.
        with self._database.transaction(alone=True):
            self._database.change(
                "INSERT INTO graphstep_store (owner, data, type, value) VALUES (?, ?, ?, ?)",
                [self.owner, data, *value],
            )

    def _catch_up(self) -> None:
        query = (
            "SELECT id, data, type, value FROM graphstep_store"
            " WHERE owner = ? AND id > ? AND id <= coalesce(?, id) ORDER BY id"
        )
        rows = [
            row for who, upto in self._unread for row in self._database.rows(query, [who, 0, upto])
        ]
        own = self._database.rows(query, [self.owner, self._read_upto, None])
        puts = []
        for _, text, type_, value in rows + own:
            data = json.loads(text)
            item = self._codec.loads_typed((type_, value))
            puts.append(PutOp(tuple(data["namespace"]), data["key"], item, data["index"]))
        self._items.batch(puts)
        self._written.update((put.namespace, put.key) for put in puts)
        self._unread = []
        self._read_upto = own[-1][0] if own else self._read_upto

    def _read(self, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        beneath = self._beneath
        if beneath is None or (isinstance(op, GetOp) and (op.namespace, op.key) in self._written):
            return self._items.batch([op])[0]
        if isinstance(op, GetOp):
            return beneath.batch([op])[0]
        end = op.offset + op.limit
        wide = op._replace(offset=0, limit=end + len(self._written))
        below, above = (cast(list[Any], store.batch([wide])[0]) for store in (beneath, self._items))
        if isinstance(op, ListNamespacesOp):
            return sorted({*below, *above})[op.offset : end]
        found: list[SearchItem] = [
            item for item in below if (item.namespace, item.key) not in self._written
        ] + above
        found.sort(key=lambda item: (item.score is None, -(item.score or 0)))
        return found[op.offset : end]


def open_store(database: Database, project: str, beneath: BaseStore | None = None) -> Store:
    """The store that a project's runs share."""
    return Store(database, Codec(), f"{database.realm}project:{project}", beneath=beneath)
