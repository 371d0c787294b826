"""Secrets that a text gives away by itself: a vendor's prefix, a URL's password, `token=…`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from graphstep.common.secrets.names import Suspicion, suspicion_of

SHORTEST = 6
"""A shorter text is too likely to occur by chance to be searched for."""

_SHORTEST_PREFIXED = 15
_LONGEST_SHORT, _LONGEST_REMEMBERED = 400, 1_000_000
_PLACEHOLDER = re.compile(
    r"(?is)\s*|<.*>|\[.*\]|\$?\{.*\}|\$[A-Z_]+|%s|[*x.…•]+|your[ _-].*"
    r"|none|null|true|false|empty|not.needed|string|str|basic|bearer|oauth2?|api.?key"
)
_WORDS = re.compile(
    r"[A-Z]?[a-z]{1,14}(?:[A-Z][a-z]{2,14})*(?:I[Dd])?|[A-Z]{1,12}|\d{1,4}|[A-Za-z]\d{1,2}|"
)
_BETWEEN_WORDS = re.compile(r"[_.,:/@ -]")
_CONFESSING = re.compile(r"(?i)^[sp]k[_-]|secret|passw|[_-](?:key|token)\b")
_CODE = re.compile(r"[A-Za-z_.]+")
_PREFIXES = (
    *("sk-", "sk_live_", "sk_test_", "rk_live_", "whsec_", "gsk_", "xai-", "pplx-", "tvly-"),
    *("lsv2_", "hf_", "r8_", "pcsk_", "nvapi-", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_"),
    *("glpat-", "xoxb-", "xoxp-", "xapp-", "AIza", "ya29."),
)


def is_placeholder(text: str) -> bool:
    """Whether it only stands where a secret would, as `${API_KEY}` and `none` do."""
    return bool(_PLACEHOLDER.fullmatch(text))


def looks_random(text: str) -> bool:
    """Whether it is one token that does not read as words, as `created_at` and `user-42` do."""
    if len(text) < SHORTEST or not text.isascii() or len(text.split()) > 1 or "://" in text:
        return False
    words = _BETWEEN_WORDS.split(text)
    return bool(_CONFESSING.search(text)) or not all(map(_WORDS.fullmatch, words))


def fits(suspicion: Suspicion, text: str) -> bool:
    """Whether a text is a secret, under a name that is this suspect."""
    if not suspicion or is_placeholder(text):
        return False
    return suspicion > Suspicion.IF_RANDOM or looks_random(text)


def _is_filled_in(found: re.Match[str]) -> bool:
    return not is_placeholder(found["secret"])


def _is_random(found: re.Match[str]) -> bool:
    return fits(Suspicion.IF_RANDOM, found["secret"])


def _is_not_words(found: re.Match[str]) -> bool:
    return not all(map(_WORDS.fullmatch, _BETWEEN_WORDS.split(found["rest"])))


def _is_named_so(found: re.Match[str]) -> bool:
    return fits(suspicion_of(found["name"]), found["secret"])


def _is_assigned(found: re.Match[str]) -> bool:
    """Prose has `password: ask Ann`, and code has `login(password=given)`."""
    suspicion, text = suspicion_of(found["name"]), found["secret"]
    after = found.string[found.end("secret") : found.end("secret") + 1]
    if _CODE.fullmatch(text) and (after in tuple("([),") or text == found["name"]):
        return False
    return fits(suspicion if found["sign"] == "=" else min(suspicion, Suspicion.IF_RANDOM), text)


class _Shape(NamedTuple):
    signs: tuple[str, ...]
    """A text that has none of these, in small letters, is spared the slower pattern."""
    pattern: str
    holds: Callable[[re.Match[str]], bool] = _is_filled_in


_NAMES = ("key", "token", "pass", "pwd", "secret", "auth", "cookie", "cred", "sig=", "signature")
_NAME = r"(?<![\w-])(?P<name>[\w-]{2,60}+)"
_SHAPES = (
    _Shape(
        tuple(map(str.lower, _PREFIXES)),
        rf"(?<![\w+-])(?P<secret>(?:{'|'.join(map(re.escape, _PREFIXES))})(?P<rest>[\w-]{{12,}}))",
        _is_not_words,
    ),
    _Shape(("akia", "asia"), r"(?<![\w+/])(?P<secret>A[KS]IA[A-Z0-9]{16})(?![\w+/])"),
    _Shape((".eyj",), r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*)"),
    _Shape(
        ("private key-----",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\s|\\+n)*+"
        r"(?P<secret>[\w+/=]++(?:(?:\r?\n|\\+n)[\w+/=]++)*)",
    ),
    _Shape(("://",), r"://[^/\s:@\"']*+:(?P<secret>[^/\s\"]{1,500})@"),
    _Shape(("://",), r"https?://(?P<secret>[^/\s:@\"']++):?@", _is_random),
    _Shape(
        ("hooks.slack.com", "/api/webhooks/", "api.telegram.org"),
        r"(?:hooks\.slack\.com/services/|/api/webhooks/|api\.telegram\.org/bot)"
        r"(?P<secret>[\w/:-]{20,})",
    ),
    _Shape(("bearer ",), r"\b[Bb]earer (?P<secret>[\w.~+/-]*[\w~+/-]=*)", _is_random),
    _Shape(
        ("authorization",),
        r"(?i)authorization[\\\"']*[:=,] ?b?[\\\"']*(?:basic|bearer|token) (?P<secret>[\w.~+/=-]+)",
    ),
    _Shape(
        _NAMES,
        _NAME + r"\\*+[\"']? ?[=:] ?b?(?P<quote>\\*+[\"'])"
        r"(?=(?P<secret>(?:(?!(?P=quote))(?:\\.|[^\\\n])){1,2000}+)(?P=quote))",
        _is_named_so,
    ),
    _Shape(
        _NAMES,
        _NAME + r"(?P<sign>=|: | = )(?=(?P<secret>(?:[^\s=&;,\"'\\()\[\]{}<>]{1,4000}+=*+){1,4}))",
        _is_assigned,
    ),
)
_SIGNS = frozenset(sign for shape in _SHAPES for sign in shape.signs)


def spans_in(text: str) -> Iterator[tuple[int, int]]:
    """Where a text shows secrets. The spans may overlap, and come in no order."""
    if len(text) <= SHORTEST or (text.isidentifier() and len(text) < _SHORTEST_PREFIXED):
        return iter(())
    if len(text) <= _LONGEST_SHORT:
        return iter(_spans_in_short(text))
    return iter(_spans_in_long(text) if len(text) <= _LONGEST_REMEMBERED else _spans(text))


def _spans(text: str) -> tuple[tuple[int, int], ...]:
    small = text.lower()
    # One character is found many times faster than a word is.
    present = {sign for sign in _SIGNS if sign[-1] in small and sign in small}
    return tuple(
        found.span("secret")
        for signs, pattern, holds in (_SHAPES if present else ())
        if not present.isdisjoint(signs)
        for found in re.finditer(pattern, text)
        if holds(found)
    )


# Each step's notes repeat the same names and lines, and a tool's result passes every layer.
_spans_in_short = lru_cache(maxsize=2048)(_spans)
_spans_in_long = lru_cache(maxsize=16)(_spans)
