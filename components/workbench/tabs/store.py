"""Long-term memory, to browse and to edit."""

from __future__ import annotations

import json
from dataclasses import dataclass

from components.markup import render
from components.workbench.events import Event, OutdatedError, on
from components.workbench.inspector import Tab
from components.workbench.session import Session
from graphstep.analysis.views import Memory
from graphstep.common.limits import parse_json
from graphstep.errors import InputError


@dataclass
class _Browsing:
    text: str = ""
    opened: str = ""
    """The id of the item that is being edited, or `new`."""
    deleting: str = ""
    """The id of the item whose deletion waits to be confirmed."""


@dataclass
class _LongItem:
    """The long item that is shown whole, a page at a time."""

    item: str = ""
    page: int = 0


def _id_of(item: Memory) -> str:
    return json.dumps([item.namespace, item.key])


def _render(session: Session) -> str:
    browsing = session.of_run(_Browsing)
    found = session.travel.memories(
        session.run_id or None, session.at, browsing.text, session.focus.page
    )
    long_item, place = session.picked(_LongItem), (session.run_id or None, session.at)
    whole = {
        _id_of(item): session.travel.memory(*place, item.namespace, item.key, long_item.page)
        for item in found.items
        if _id_of(item) == long_item.item
    }
    return render(
        "travel/store", found=found, whole=whole, browsing=browsing, id_of=_id_of, s=session
    )


def _is_taken(session: Session, namespace: list[str], key: str) -> bool:
    path, page, pages = "/".join([*namespace, key]), 0, 1
    while page < pages:
        found = session.travel.memories(session.run_id or None, None, path, page)
        if any((item.namespace, item.key) == (tuple(namespace), key) for item in found.items):
            return True
        page, pages = page + 1, found.pages
    return False


@on("store_filter", place="store")
def _filter(session: Session, event: Event) -> None:
    session.of_run(_Browsing).text, session.focus.page = event.typed["text"], 0


@on("store_open", "store_doom", place="store")
def _pick(session: Session, event: Event) -> None:
    browsing = session.of_run(_Browsing)
    opens = event.action == "store_open"
    browsing.opened, browsing.deleting = (event.value, "") if opens else ("", event.value)


@on("store_read", place="store")
def _read(session: Session, event: Event) -> None:
    long_item = session.picked(_LongItem)
    long_item.item, long_item.page = event.value, 0


@on("store_page", place="store")
def _turn_page(session: Session, event: Event) -> None:
    session.picked(_LongItem).page = int(event.value)


@on("store_save", place="store")
def _save(session: Session, event: Event) -> None:
    typed, browsing = event.typed, session.of_run(_Browsing)
    if browsing.opened != typed.get("item", "new"):  # the second of two clicks, or another run's
        raise OutdatedError
    if "item" in typed:
        namespace, key = json.loads(typed["item"])
    else:
        namespace = [part.strip() for part in typed["namespace"].split("/") if part.strip()]
        key = typed["key"].strip()
        if _is_taken(session, namespace, key):
            raise InputError(f"That namespace already has `{key}`. Edit it, or pick another key.")
    value = parse_json(typed["value"], "The value")
    if value is None:
        raise InputError("An item's value cannot be null. To remove the item, use Delete.")
    session.travel.remember(session.run_id or None, tuple(namespace), key, value)
    browsing.opened = ""


@on("store_delete", place="store")
def _delete(session: Session, event: Event) -> None:
    if event.value != session.of_run(_Browsing).deleting:  # a click that was meant for another run
        raise OutdatedError
    namespace, key = json.loads(event.value)
    session.travel.remember(session.run_id or None, tuple(namespace), key, None)
    session.of_run(_Browsing).deleting = ""


TAB = Tab("store", "Store", 72, _render)
