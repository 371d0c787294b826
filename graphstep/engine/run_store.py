"""The long-term store as the nodes of one execution see it."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp, Result

from graphstep.engine.notes import note


class RunStore(BaseStore):
    """`check` raises once the execution is over. Each step notes the items that it used."""

    # A node that gives an item a time to live must not fail. The item does not expire.
    supports_ttl = True

    def __init__(self, store: BaseStore, check: Callable[[], None]) -> None:
        self._store = store
        self._check = check

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        self._check()
        ops = list(ops)
        return _noted(ops, self._store.batch(ops))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        self._check()
        ops = list(ops)
        return _noted(ops, await self._store.abatch(ops))


def _noted(ops: list[Op], results: list[Result]) -> list[Result]:
    found = [item for result in results if isinstance(result, list) for item in result]
    for used in (*ops, *found):
        if isinstance(used, GetOp | PutOp | Item):
            note("store", [used.namespace, used.key])
    return results
