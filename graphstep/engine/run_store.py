"""The long-term store as the nodes of one execution see it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from functools import partial

from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp, Result

from graphstep.engine.notes import current_task, note
from graphstep.engine.replay.tool_calls import note_store_use
from graphstep.engine.values.plain import to_json
from graphstep.storage.store import Store


class RunStore(BaseStore):
    """`check` raises once the execution is over. Each step notes the items that it used."""

    def __init__(self, store: Store, check: Callable[[], None]) -> None:
        self.supports_ttl = store.supports_ttl
        self.ttl_config = store.ttl_config
        self.index_config = store.index_config
        self._store = store
        self._check = check

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        self._check()
        ops, task = list(ops), current_task()
        note_store_use(ops)
        thread = task.execution.history.thread if task else None
        return self._noted(ops, self._store.batch_for(thread, ops))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        # An embedding or the store beneath may take long, or need this very event loop.
        return await asyncio.to_thread(self.batch, list(ops))

    def _noted(self, ops: list[Op], results: list[Result]) -> list[Result]:
        found = [item for result in results if isinstance(result, list) for item in result]
        for used in (*ops, *found):
            if isinstance(used, GetOp | PutOp | Item):
                note("store", [used.namespace, used.key])
        task = current_task()
        if task and self._store.habits.shares_objects:
            put = [self._store.current(op[:2]) for op in ops if isinstance(op, PutOp)]
            for item in (*results, *found, *put):
                if isinstance(item, Item) and id(item.value) not in task.at_end:
                    thread, before = task.execution.history.thread, to_json(item.value)
                    task.at_end[id(item.value)] = partial(self._keep, item, before, thread)
        return results

    def _keep(self, item: Item, before: str, thread: str) -> None:
        """A store in memory sees a change in place, so a fork and a restart must see it too."""
        if to_json(item.value) != before:
            self._store.keep_change(item, thread)
