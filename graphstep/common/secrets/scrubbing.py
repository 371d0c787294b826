"""Taking secrets out of text, data and bytes, and leaving all else as it was."""

from __future__ import annotations

import json
import os
import re
import threading
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any
from urllib.parse import quote, quote_plus
from weakref import WeakSet

from graphstep.common.secrets.judging import (
    is_named_secret,
    named_parts,
    secrets_in,
    secrets_of_variables,
)
from graphstep.common.secrets.names import suspicion_of
from graphstep.common.secrets.shapes import SHORTEST, looks_random, spans_in

HIDDEN = "<secret>"

_WORD = re.compile(r"[A-Za-z][a-z]{0,10}(?:[_ ][a-z]{1,11}){0,2}")


_lock = threading.RLock()
_in_use: WeakSet[Secrets] = WeakSet()


class Secrets:
    """Scrubs the secrets that it has been told of, and those that show by their shape.

    Any thread may use it.
    """

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._spellings: frozenset[str] = frozenset()
        self._encoded: tuple[bytes, ...] = ()
        self._words: frozenset[str] = frozenset()
        """Passwords such as `postgres`, which also occur where they are no secret."""
        self._told: frozenset[str] = frozenset()
        self.add(texts)
        with _lock:
            _in_use.add(self)

    @classmethod
    def of_process(cls) -> Secrets:
        """Those of the environment and of all open runs, for a text that belongs to no run."""
        with _lock:
            told = [text for each in _in_use for text in each]
        return cls([*told, *secrets_of_variables(os.environ)])

    def __iter__(self) -> Iterator[str]:
        return iter(self._told)

    @property
    def spellings(self) -> frozenset[str]:
        """Each way to write a known secret."""
        return self._spellings | self._words

    def add(self, texts: Iterable[str]) -> None:
        """Know these texts for secrets from now on."""
        if new := set(filter(None, texts)) - self._told:
            long = {text for text in new if len(text) >= SHORTEST}
            words = set(filter(_is_ordinary, long))
            with _lock:
                self._words |= words
                self._spellings |= {spelt for text in long - words for spelt in _spellings(text)}
                self._encoded = tuple(sorted(map(_encoded, self._spellings), key=len, reverse=True))
                self._told |= new

    def learn(self, value: object, name: object = None) -> None:
        """Know the secrets in a value from now on, wherever they turn up."""
        self.add(secrets_in(value, name))

    def with_those_in(self, state: object) -> Secrets:
        """These, and all that is surely secret in a graph's own data: for what is downloaded."""
        return Secrets([*self, *secrets_in(state, surely=True)])

    def scrub(self, text: str, *, words: bool = True) -> str:
        """The text with `<secret>` for each secret. Scrub before cutting a text short.

        Turn `words` off for a name, which a password that is an ordinary word must not change.
        """
        spans = [*self._spans(text), *spans_in(text)]
        return _replaced(text, [*spans, *self._word_spans(text)] if words else spans)

    def scrub_data(self, data: Any, name: object = None) -> Any:
        """A copy of JSON data with as many items in each place, and no secret in any."""
        is_secret = is_named_secret(name, data)
        if not isinstance(data, dict | list | tuple):
            return HIDDEN if is_secret else self.scrub(data) if isinstance(data, str) else data
        parts = {
            key: self.scrub_data(part, max(own, name, key=suspicion_of) if is_secret else own)
            for key, own, part in named_parts(data)
        }
        return self._with_clean_keys(parts) if isinstance(data, dict) else list(parts.values())

    def scrub_state(self, data: Any, name: object = None) -> Any:
        """As `scrub_data`, for a graph's own data, where only a known secret counts as one."""
        if isinstance(data, str):
            is_secret = data in self._told and is_named_secret(name, data)
            return HIDDEN if is_secret else _replaced(data, list(self._spans(data)))
        if not isinstance(data, dict | list) or not self._told:
            return data
        parts = {key: self.scrub_state(part, own) for key, own, part in named_parts(data)}
        return self._with_clean_keys(parts) if isinstance(data, dict) else list(parts.values())

    def split(self, text: str, *, by_shape: bool = False) -> list[str]:
        """A text cut into plain pieces and known secrets, in turn. The first is a plain one."""
        if not by_shape and not any(map(text.__contains__, self._spellings)):
            return [text]
        return _split(text, [*self._spans(text), *(spans_in(text) if by_shape else ())])

    def occur_in(self, data: bytes) -> bool:
        """Whether serialized bytes hold a known secret that is not an ordinary word."""
        return any(map(data.__contains__, self._encoded))

    def mask(self, data: bytes) -> bytes:
        """The bytes with stars for what `occur_in` finds. Each length stays what it was."""
        for spelt in self._encoded:
            data = data.replace(spelt, b"*" * len(spelt))
        return data

    def _with_clean_keys(self, items: dict[Any, Any]) -> dict[Any, Any]:
        """No two keys become one."""
        clean: dict[Any, Any] = {}
        for key, item in items.items():
            new = self.scrub(key, words=False) if type(key) is str else key
            if new is not key and (new in clean or new in items):
                new = f"{new} {len(clean) + 1}"
            clean[new] = item
        return clean

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        for spelt in self._spellings:
            if spelt in text:
                yield from (found.span() for found in re.finditer(re.escape(spelt), text))

    def _word_spans(self, text: str) -> Iterator[tuple[int, int]]:
        for word in self._words:
            if word in text:
                alone = rf"(?:(?<![A-Za-z])|(?<=\\[nrt])){word}(?![A-Za-z])"
                yield from (found.span() for found in re.finditer(alone, text))


def _is_ordinary(text: str) -> bool:
    """Whether it may well be a name in the graph too, as `postgres` or `test_user` may."""
    return bool(_WORD.fullmatch(text)) and (text.isalpha() or not looks_random(text))


def _spellings(text: str) -> set[str]:
    """As it is, in a URL, and as JSON and `repr` quote it, once or twice over."""
    raw = _encoded(text)
    found = {text, repr(raw)[2:-1], quote(raw), quote(raw, safe=""), quote_plus(raw)}
    quoted = {text}
    for _ in range(2):
        quoted = {spelt for each in quoted for spelt in _quoted(each)}
        found |= quoted
    return found


def _quoted(text: str) -> tuple[str, ...]:
    # `repr` escapes a single quote only in a text that has a double one too.
    in_python = repr(text)[1:-1], repr(f'"{text}')[2:-1], ascii(text)[1:-1]
    return json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1], *in_python


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _replaced(text: str, spans: list[tuple[int, int]]) -> str:
    return HIDDEN.join(_split(text, spans)[::2]) if spans else text


def _split(text: str, spans: list[tuple[int, int]]) -> list[str]:
    """Secrets that overlap count as one, so that no end of either is left."""
    cuts = [0]
    for start, end in sorted(spans):
        if start >= cuts[-1]:
            cuts += [start, end]
        cuts[-1] = max(cuts[-1], end)
    return [text[start:end] for start, end in pairwise([*cuts, len(text)])]
