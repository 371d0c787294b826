"""Browsing and editing long-term memory."""

from __future__ import annotations

from typing import Any

from langgraph.store.base import BaseStore, InvalidNamespaceError

from graphstep.analysis.values import page_of
from graphstep.analysis.views import Memories, Memory, Owner
from graphstep.common.paging import paged
from graphstep.engine.forks.values import UNSET, typed
from graphstep.engine.values.plain import to_json, to_text
from graphstep.engine.values.spelling import in_full
from graphstep.errors import InputError, NotFoundError
from graphstep.views import Json, Page

ITEM_LIMIT = 100_000
_PAGE_ITEMS = 20
_TEXT_LIMIT = 100_000


def memories(store: BaseStore, owner: Owner, text: str, page: int) -> Memories:
    wanted = text.strip().casefold()
    items = [
        item
        for item in store.search((), limit=ITEM_LIMIT, refresh_ttl=False)
        if not wanted
        or wanted in "/".join((*item.namespace, item.key)).casefold()
        or wanted in to_json(item.value).casefold()
    ]
    items.sort(key=lambda item: (item.namespace, item.key))
    page, pages = paged(len(items), _PAGE_ITEMS, page)
    shown = []
    for item in items[page * _PAGE_ITEMS : (page + 1) * _PAGE_ITEMS]:
        whole = in_full(item.value)
        omitted = max(0, len(whole) - _TEXT_LIMIT)
        as_json = "" if omitted else to_text(item.value)
        as_json = as_json if len(as_json) <= _TEXT_LIMIT else ""
        shown.append(Memory(item.namespace, item.key, whole[:_TEXT_LIMIT], omitted, as_json))
    return Memories(tuple(shown), len(items), page, pages, owner)


def memory(store: BaseStore, namespace: tuple[str, ...], key: str, page: int) -> Page:
    if (item := store.get(namespace, key, refresh_ttl=False)) is None:
        raise NotFoundError(f"The store has no item `{key}` there. It may have been deleted.")
    return page_of(item.value, page)


def remember(store: BaseStore, namespace: tuple[str, ...], key: str, value: Json) -> None:
    if not key:
        raise InputError("An item needs a key.")
    if not isinstance(value, dict | None):
        raise InputError('An item\'s value must be an object, such as {"name": "Leo"}.')
    try:
        if value is None:
            store.delete(namespace, key)
        else:
            old = store.get(namespace, key, refresh_ttl=False)
            store.put(
                namespace, key, typed(key, old.value if old else UNSET, value, Any, "replace")
            )
    except InvalidNamespaceError as error:
        raise InputError(f"The namespace is not allowed: {error}") from None
