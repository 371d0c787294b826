"""The values of a state as a screen shows them: in previews, and in pages."""

from __future__ import annotations

from typing import Any

from graphstep import views
from graphstep.analysis import messages
from graphstep.common.base64_runs import without_base64
from graphstep.common.paging import paged
from graphstep.engine.states import shown_name
from graphstep.engine.values.arrays import is_array
from graphstep.engine.values.equality import same
from graphstep.engine.values.spelling import in_full, one_line
from graphstep.engine.values.tables import first_rows, is_table, table_of

PAGE_CHARACTERS = 20_000
PAGE_MESSAGES = 30
PAGE_ROWS = 50
_PREVIEW_LENGTH = 160
_WRITE_LENGTH = 400


def key_view(
    name: str, reducer: str, values: dict[str, Any], before: dict[str, Any] | None, writer: str
) -> views.Key:
    """`before` is the state to mark a change from, if there is one."""
    shown = shown_name(name)
    changed = before is not None and not (
        (name in before) == (name in values) and same(before.get(name), values.get(name))
    )
    if name not in values:
        return views.Key(shown, reducer, is_set=False, changed=changed)
    value = values[name]
    is_messages = messages.is_conversation(value)
    preview, complete = (
        (messages.in_words(value, 80), False) if is_messages else one_line(value, _PREVIEW_LENGTH)
    )
    if table := first_rows(value):
        complete = not table.rest
    return views.Key(shown, reducer, True, preview, complete, is_messages, changed, writer, table)


def conversation_in(
    values: dict[str, Any], key: str | None, page: int
) -> views.Conversation | None:
    found = {
        shown_name(name): value for name, value in values.items() if messages.is_conversation(value)
    }
    if not found:
        return None
    if key not in found:
        key = "messages" if "messages" in found else next(iter(found))
    assert key is not None
    total = len(found[key])
    page, pages = paged(total, PAGE_MESSAGES, page)
    start, end = (_page_start(found[key], total - n * PAGE_MESSAGES) for n in (page + 1, page))
    shown = tuple(map(messages.message_view, found[key][start:end]))
    return views.Conversation(key, tuple(found), shown, total, page, pages, start)


def _page_start(conversation: list[Any], wanted: int) -> int:
    """A page begins earlier where that keeps results with their call. The first is never empty."""
    if 0 < wanted < len(conversation):
        for index in range(wanted, max(wanted - PAGE_MESSAGES, 0), -1):
            if messages.message_view(conversation[index], 0).type != "tool":
                return index
    return max(wanted, 0)


def page_of(value: Any, page: int) -> views.Page:
    """A part of all of a value: rows of a table, or else of its text."""
    if is_table(value) or (is_array(value) and value.ndim == 1):
        page, pages = paged(len(value), PAGE_ROWS, page)
        return views.Page("", page, pages, table_of(value, page * PAGE_ROWS, PAGE_ROWS))
    text = without_base64(in_full(value))
    page, pages = paged(len(text), PAGE_CHARACTERS, page)
    return views.Page(text[page * PAGE_CHARACTERS : (page + 1) * PAGE_CHARACTERS], page, pages)


def renamed(values: dict[str, Any]) -> dict[str, Any]:
    return {shown_name(name): value for name, value in values.items()}


def write_view(key: str, reducer: str, value: object) -> views.Write:
    written = messages.written_messages(value, reducer)
    preview = messages.in_words(written, 80) if written else one_line(value, _WRITE_LENGTH)[0]
    shown = tuple(map(messages.message_view, written[-PAGE_MESSAGES:]))
    return views.Write(shown_name(key), reducer, preview, shown, first_rows(value))
