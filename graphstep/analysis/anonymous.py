"""Two runs' values without what is bound to differ: their ids, and the times of their clocks.

An id may stand anywhere: as a key, as a value, or inside a text. A message's or a tool call's
is replaced by a mark of what it stands for, so that pointing at another one still differs.
"""

from __future__ import annotations

import contextlib
import datetime
import re
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.messages import RemoveMessage

from graphstep.analysis.inspector import Inspector
from graphstep.analysis.messages import is_message
from graphstep.analysis.successive import SuccessiveWrites
from graphstep.common.encoded import pack_exactly
from graphstep.engine.history import History
from graphstep.engine.resources import digest
from graphstep.engine.values.equality import common_ends, gist, same
from graphstep.engine.values.plain import to_json, to_plain
from graphstep.errors import NotFoundError
from graphstep.storage.journal import Event
from graphstep.views import Json

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?")
_SHORTEST_ID = 5
"""A shorter one could be any word."""
_LONGEST_WORD = 300
_DEPTH = 6

Spans = list[tuple[float, float]]
"""When some runs began and ended, in seconds since the epoch."""


def is_clock_time(stamp: float, spans: Spans) -> bool:
    return any(start - 1 <= stamp <= end + 1 for start, end in spans)


def without_clock(text: str, spans: Spans) -> str:
    """Mark each time that fell while a run went on. Without a zone, it is local or UTC."""

    def marked(found: re.Match[str]) -> str:
        with contextlib.suppress(ValueError, OverflowError, OSError):
            time = datetime.datetime.fromisoformat(found[0])
            zones = (time.tzinfo, time.tzinfo or datetime.UTC)
            if any(is_clock_time(time.replace(tzinfo=zone).timestamp(), spans) for zone in zones):
                return "<time>"
        return found[0]

    return _TIME.sub(marked, text)


class _RunIds:
    """The ids that a run's values hold. Each event is read once."""

    def __init__(self) -> None:
        self.marks: dict[str, str] = {}
        self.made: dict[str, bool] = {}
        """For each UUID, whether a node's code brought it in, and not the user or a model."""
        self._read = 0
        self._lock = threading.Lock()

    def catch_up(self, run: Inspector) -> None:
        with self._lock:
            if not self._read:
                self._learn(to_plain(run.settings.known()), made=False)
                self.marks[run.history.events[0].run_id] = "<thread id>"
            written = SuccessiveWrites(run.resources, run.history)
            for event in run.history.events[self._read :]:
                for value in _brought_in(run, event, written):
                    self._learn(_worth_reading(value), made=event.kind == "step")
                self._read += 1

    def _learn(self, value: Json, *, made: bool) -> None:
        if isinstance(value, str):
            for found in UUID.findall(value):
                self.made.setdefault(found, made)
        elif isinstance(value, list):
            for item in value:
                self._learn(item, made=made)
        elif isinstance(value, dict):
            if is_message(value):
                self._learn_ids_of(value)
                made = made and (value.get("role") or value.get("type")) not in ("ai", "assistant")
            self._learn([*value, *value.values()], made=made)

    def _learn_ids_of(self, message: dict[str, Json]) -> None:
        lists = (message.get(name) for name in ("tool_calls", "invalid_tool_calls", "content"))
        parts = [part for each in lists if isinstance(each, list) for part in each]
        for part in (*parts, message):
            name = part.get("id") if isinstance(part, dict) else None
            if isinstance(name, str) and len(name) >= _SHORTEST_ID and name not in self.marks:
                self.marks[name] = f"<id {digest(_meaning(part))[:6]}>"


def _worth_reading(value: object) -> Json:
    """Of plain data with no message in it, just the UUIDs: its bytes are far quicker to search."""
    with contextlib.suppress(TypeError):
        if b"content" not in (packed := pack_exactly(value)):
            return UUID.findall(packed.decode("latin-1"))
    return to_plain(value)


def _brought_in(run: Inspector, event: Event, written: SuccessiveWrites) -> Iterator[object]:
    if event.kind in ("step", "entry"):
        yield from (write.news for write in written.of(event) if write.key in event["wrote"])
    elif event.kind == "answer":
        yield run.resources.value(event)
    elif event.kind == "boundary":
        for key in event.get("edited", ()):
            yield run.states.values(event, event.seq).get(key)


def _meaning(part: dict[str, Json]) -> str:
    """What a message or a call says, but for the ids of its own parts."""
    if not is_message(part):
        return to_json([part.get("type"), part.get("name"), part.get("args")])
    content = part["content"]
    blocks = content if isinstance(content, list) else [content]
    texts = [block.get("text") if isinstance(block, dict) else block for block in blocks]
    return UUID.sub("", gist({**part, "content": texts}))


_known: WeakKeyDictionary[History, _RunIds] = WeakKeyDictionary()


class Anonymous:
    """Call it with a value of either run. What both runs hold is left as it is."""

    def __init__(self, first: Inspector, second: Inspector) -> None:
        self._runs = first, second

    def __call__(self, value: object) -> Any:
        if isinstance(value, RemoveMessage):
            mark = self._text(value.id or "")
            return value.model_copy(update={"id": mark, "content": mark})
        if type(value) is list:
            return list(map(self, value))
        value = value if type(value) is dict else to_plain(value)
        if isinstance(value, list):
            return self(value)
        if isinstance(value, dict):
            return self._mapping(value)
        return self._text(value) if isinstance(value, str) else value

    def pair(self, one: Any, other: Any, depth: int = 0) -> tuple[Any, Any]:
        """Two values that stand for each other. What is the same in both is not looked through."""
        if type(one) is type(other) is list and depth < _DEPTH:
            start, end = common_ends(one, other)
            gone, come = one[start : len(one) - end], other[start : len(other) - end]
            if len(gone) == len(come):
                pairs = [self.pair(*each, depth + 1) for each in zip(gone, come, strict=True)]
                gone, come = [each[0] for each in pairs], [each[1] for each in pairs]
            else:
                gone, come = self(gone), self(come)
            head, tail = one[:start], one[len(one) - end :]
            return head + gone + tail, head + come + tail
        if type(one) is type(other) is dict and depth < _DEPTH and one.keys() == other.keys():
            both = {key: self.pair(item, other[key], depth + 1) for key, item in one.items()}
            return {k: each[0] for k, each in both.items()}, {
                k: each[1] for k, each in both.items()
            }
        return (one, one) if same(one, other) else (self(one), self(other))

    def _mapping(self, value: Mapping[Any, object]) -> dict[Any, Any]:
        times: Counter[object] = Counter()
        found = {}
        for key, item in value.items():
            name = self._text(key) if isinstance(key, str) else key
            times[name] += 1  # Equal messages have equal marks.
            found[name if times[name] == 1 else f"{name} #{times[name]}"] = self(item)
        return found

    def _text(self, text: str) -> str:
        if len(text) < _SHORTEST_ID:
            return text
        if text in self._marks:
            return self._marks[text]
        if self._lengths:
            words = rf"(?<![\w-])[\w-]{{{self._lengths[-1]},{_LONGEST_WORD}}}(?![\w-])"
            text = re.sub(words, self._without_ids, text, flags=re.ASCII)
        return without_clock(text, self._spans) if ":" in text else text

    def _without_ids(self, found: re.Match[str]) -> str:
        """An id may be a part of a longer word, such as a file's name."""
        word = found[0]
        for length in self._lengths:
            parts = (word[start : start + length] for start in range(len(word) - length + 1))
            for name in self._marks.keys() & parts:
                word = word.replace(name, self._marks[name])
        return word

    @cached_property
    def _marks(self) -> dict[str, str]:
        one, other = sides = [_known.setdefault(run.history, _RunIds()) for run in self._runs]
        for ids, run in zip(sides, self._runs, strict=True):
            ids.catch_up(run)
        marks: dict[str, str] = {}
        for own, rival in ((one, other), (other, one)):
            marks |= {n: "<id>" for n, made in own.made.items() if made and n not in rival.made}
            marks |= {n: mark for n, mark in own.marks.items() if n not in rival.marks}
        return marks

    @cached_property
    def _lengths(self) -> list[int]:
        return sorted(set(map(len, self._marks)), reverse=True)

    @cached_property
    def _spans(self) -> list[tuple[float, float]]:
        spans = []
        for run in self._runs:
            for run_id in {event.run_id for event in run.history.events}:
                with contextlib.suppress(NotFoundError):  # A fork's source may be deleted.
                    card = run.resources.runs.card(run_id)
                    spans.append((card.created, card.updated))
        return spans
