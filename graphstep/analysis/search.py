"""Finding things in a run's past: a text, and the writes to a key."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator

from graphstep.analysis.inspector import Inspector, writer_of
from graphstep.analysis.messages import in_words, is_conversation, written_messages
from graphstep.analysis.successive import SuccessiveStates, SuccessiveWrites, Write
from graphstep.analysis.views import Hit, KeyHistory, KeyWrite
from graphstep.common.paging import paged
from graphstep.engine.history import last_by
from graphstep.engine.states import shown_name
from graphstep.engine.values.plain import to_json, to_plain
from graphstep.engine.values.spelling import one_line
from graphstep.errors import InputError
from graphstep.storage.journal import Event
from graphstep.views import Json

HIT_LIMIT = 20
TEXT_LIMIT = 1000
_AROUND = 60
_PAGE_WRITES = 25
_PREVIEW_LENGTH = 120
_BOOKKEEPING = frozenset({"id", "type", "tool_call_id", "usage_metadata", "response_metadata"})


def search(inspector: Inspector, text: str) -> tuple[Hit, ...]:
    """It reads what each step wrote, and not each state, which would repeat the past."""
    if not 0 < len(text.strip()) <= TEXT_LIMIT:
        raise InputError(f"Search for 1 to {TEXT_LIMIT:,} characters.")
    return tuple(itertools.islice(_hits(inspector, text.strip()), HIT_LIMIT))


def key_history(
    inspector: Inspector,
    key: str,
    at: int | None,
    level: int | None,
    page: int,
    frame: str | None = None,
) -> KeyHistory:
    history, states = inspector.history, inspector.states
    boundary = inspector.boundary(at, level, frame)
    layout, frame = states.layout(boundary), boundary["frame"]
    key = layout.key(key)
    events = history.writers.get((frame, key), [])
    page, pages = paged(len(events), _PAGE_WRITES, page)
    end = len(events) - page * _PAGE_WRITES
    writes = []
    written = SuccessiveWrites(inspector.resources, history)
    at_rest = SuccessiveStates(inspector.resources, history, boundary, key)
    for event in events[max(0, end - _PAGE_WRITES) : end]:
        index = history.shown_at(event)
        seq = max(history.snapshots[index].seq, event.seq)
        last = last_by(history.boundaries[frame], seq) or boundary
        state = (
            at_rest.at(last) if not states.finished(last, seq) else states.values(last, seq, key)
        )
        became = _preview(state[key], "") if key in state else "(unset)"
        wrote = [] if event.kind == "fork" else [w.value for w in written.of(event) if w.key == key]
        shown = ", ".join(_preview(value, layout.reducers[key]) for value in wrote) or became
        writes.append(KeyWrite(index, writer_of(event), shown, became))
    return KeyHistory(tuple(writes), len(events), page, pages)


def _preview(value: object, reducer: str) -> str:
    messages = value if is_conversation(value) else written_messages(value, reducer)
    if isinstance(messages, list) and messages:
        return in_words(messages, _PREVIEW_LENGTH)
    return one_line(value, _PREVIEW_LENGTH)[0]


def _hits(inspector: Inspector, wanted: str) -> Iterator[Hit]:
    pattern, in_json = (
        re.compile(re.escape(spelled), re.IGNORECASE)
        for spelled in (wanted, json.dumps(wanted, ensure_ascii=False)[1:-1])
    )
    history = inspector.history
    requests_seen: set[str] = set()
    written = SuccessiveWrites(inspector.resources, history)
    may_have_it: set[str] = set()
    for event in history.events:
        # One look at a value's JSON is much quicker than one at each of its parts.
        candidates = []
        for key, value, news in _contents(inspector, event, written, requests_seen):
            if in_json.search(to_json(value if key in may_have_it else news)):
                may_have_it.add(key)
                candidates.append((shown_name(key), value))
        for where, value in candidates:
            texts = _texts(to_plain(value))
            if found := next(filter(None, map(pattern.search, texts)), None):
                start, end = found.span()
                text = found.string
                before = "…" * (start > _AROUND) + text[max(0, start - _AROUND) : start]
                node = event["name"] if event.kind == "model" else writer_of(event)
                after = text[end : end + _AROUND] + "…" * (len(text) > end + _AROUND)
                yield Hit(history.shown_at(event), node, where, before, found[0], after)
                break


def _contents(
    inspector: Inspector, event: Event, written: SuccessiveWrites, seen: set[str]
) -> Iterator[Write]:
    if event.kind in ("entry", "step"):
        yield from written.of(event)
    yield from (Write(where, value, value) for where, value in _others(inspector, event, seen))


def _others(inspector: Inspector, event: Event, seen: set[str]) -> Iterator[tuple[str, object]]:
    if event.kind in ("entry", "step"):
        yield "error", [event.get("error"), *event.get("retries", ())]
        if event.get("asks"):
            yield (
                "question",
                [found.value for found in inspector.resources.value(event)["interrupts"]],
            )
    elif event.kind == "fork" and event["edits"]:
        seq = inspector.history.snapshots[inspector.history.shown_at(event)].seq
        boundary = last_by(inspector.history.boundaries[event["frame"]], seq)
        state = inspector.states.values(boundary, seq) if boundary else {}
        yield from ((shown_name(key), state.get(key)) for key in event["edits"])
    elif event.kind == "model":
        # Only a prompt is news here: the rest of a request is the state's messages.
        new = [name for name in inspector.resources.value(event)["texts"][1:] if name not in seen]
        seen.update(new)
        texts = inspector.resources.journal.texts(event.run_id, new)
        prompts = [message for message in map(json.loads, texts) if message.get("type") == "system"]
        yield "model request", prompts


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        is_message = "content" in value and "type" in value
        for key, item in value.items():
            if not is_message:
                yield key
            if not is_message or key not in _BOOKKEEPING:
                yield from _texts(item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value is not None:
        yield value if isinstance(value, str) else json.dumps(value)
