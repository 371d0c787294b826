"""What a program's run finds in the program's store, and puts there, kept for its forks.

By the time of a fork the store has moved on, not least by the very run that is forked.
"""

from __future__ import annotations

import json
from datetime import UTC, datetime
from functools import partial
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp

from graphstep.engine.notes import current_task, note
from graphstep.engine.replay.tool_calls import note_store_use
from graphstep.engine.task import Task
from graphstep.storage.store_log import SEEN, Address, log_write


def hear_store(store: BaseStore, op: Op, result: Any) -> None:
    task = current_task()
    if task is None or store is not task.frame.loop.store:
        return
    with task.execution.monitor, task.execution.guarded():
        if task.execution.over:
            return
        note_store_use([op])
        if isinstance(op, PutOp):
            now = datetime.now(UTC)
            _log(task, (op.namespace, op.key), op.value, (now, now), is_put=True, index=op.index)
        elif isinstance(op, GetOp) and result is None:
            _log(task, (op.namespace, op.key), None, None)
        else:
            item: Item
            for item in result if isinstance(result, list) else [result]:
                times = item.created_at, item.updated_at
                _log(task, (item.namespace, item.key), item.value, times)


def _log(
    task: Task,
    address: Address,
    value: object,
    times: tuple[datetime, datetime] | None,
    *,
    is_put: bool = False,
    index: object = None,
) -> None:
    execution, (namespace, key) = task.execution, address
    note("store", [tuple(namespace), key])
    data = {"namespace": namespace, "key": key, "index": index, "by": SEEN, "put": is_put}
    data["after"] = execution.recorder.keep() - 1
    if times:
        data |= {"created": times[0].isoformat(), "updated": times[1].isoformat()}
    stored = execution.resources.codec.dumps_typed(value)
    database = execution.resources.database
    execution.recorder.defer(
        partial(log_write, database, execution.run_id, json.dumps(data), stored)
    )
