"""The value of a delta channel, which stores only writes, without its reducer."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage, convert_to_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from graphstep.analysis.messages import written_messages
from graphstep.compat.optional import Overwrite
from graphstep.compat.stock_values import UnreadableError, decode
from graphstep.features.threads.thread import Point, Thread


def pieced_together(thread: Thread, point: Point, key: str, lag: int) -> Any:
    """Its last whole value, `lag` checkpoints back, with the writes since."""
    since = list(point.last_ancestors(lag))[::-1]
    written = defaultdict(list)
    for checkpoint_id, write in thread.tables.writes_to(thread.id, point.namespace, key):
        written[checkpoint_id].append(write)
    try:
        whole = thread.stored(since[0]).values.get(key) if since else None
        writes = [write for each in since for write in written[each.id]]
        parts = [decode(part) for part in ([whole, *writes] if whole else writes)]
    except UnreadableError as error:
        return f"<unreadable: a part of `{key}` is lost, as {error}>"
    return _combined(key, parts)


def _combined(key: str, parts: Sequence[Any]) -> Any:
    """As the usual reducers would. Parts that suggest none are listed as they are."""
    start = max((n for n, part in enumerate(parts) if isinstance(part, Overwrite)), default=0)
    parts = [part.value if isinstance(part, Overwrite) else part for part in parts[start:]]
    parts = [part for part in parts if part is not None and part != []]
    if key == "messages" or any(written_messages(part, "") for part in parts):
        items = [item for part in parts for item in (part if isinstance(part, list) else [part])]
        with contextlib.suppress(Exception):  # LangChain refuses a damaged message in many ways.
            return _by_id(convert_to_messages(items))
    if all(isinstance(part, list) for part in parts):
        return [item for part in parts for item in part]
    if all(isinstance(part, dict) for part in parts):
        merged = {name: item for part in parts for name, item in part.items()}
        return {name: item for name, item in merged.items() if item is not None}
    return parts


def _by_id(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Unlike `add_messages`, this makes up no ids, which would differ at every look."""
    kept: dict[object, BaseMessage] = {}
    for place, message in enumerate(messages):
        if not isinstance(message, RemoveMessage):
            kept[message.id or place] = message
        elif message.id == REMOVE_ALL_MESSAGES:
            kept.clear()
        else:
            kept.pop(message.id, None)
    return list(kept.values())
