"""Refusing a regular expression that could hold the worker for hours.

Python's engine backtracks: it tries, one after another, every way in which a pattern can match
the beginning of a text. So we count those ways, on the pattern's position automaton, and never
run the pattern. Anchors and look-arounds are taken to match, which errs towards refusing.
"""

from __future__ import annotations

import re
import warnings
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from typing import Any

from graphstep.common.sharing import sharing

MOST_WAYS = 1000
_LONG_RUN = 64
"""A repeat that may go on for longer than this is treated as endless."""
_MOST_POSITIONS = 600
_MOST_WORK = 400_000
_PIECE_WORK = 40
_TEXTS_KEPT = 24
_SAMPLES = frozenset(map(chr, range(128))) | frozenset("é中٣\u00a0")

# The standard library has no public way to read a pattern's structure.
_parser = import_module("re._parser")
_compiler = import_module("re._compiler")

_Ways = tuple[tuple[int, int], ...]
"""In how many ways a text reaches each position."""

_TOO_SLOW = (
    "This pattern can match the same text in very many ways, so one long message could freeze the"
    " agent. Avoid a repeat inside a repeat, as in `(a+)+`, and repeats that overlap."
)
_TOO_INTRICATE = "This pattern is too intricate to be checked for speed. Split it over two layers."


def checked_pattern(pattern: str) -> str:
    """The pattern, if it is valid, finds something and is quick. Else raises `ValueError`."""
    shared = sharing()
    return _checked(pattern, min(shared.pattern_ways, MOST_WAYS) if shared else MOST_WAYS)


@lru_cache(maxsize=128)
def _checked(pattern: str, most_ways: int) -> str:
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            re.compile(pattern)
            tree = _parser.parse(pattern)
        automaton = _Automaton(most_ways)
        whole = automaton.sequence(tree, tree.state.flags)
    except (re.error, OverflowError) as error:
        raise ValueError(f"This is not a regular expression: {error}.") from None
    except RecursionError:
        raise ValueError(_TOO_INTRICATE) from None
    automaton.count_ways(whole)
    if whole.empty:
        raise ValueError("This pattern matches empty text, so it would match everywhere.")
    return pattern


@dataclass(frozen=True)
class _Piece:
    """In how many ways a part of a pattern matches nothing, and starts and ends at a position."""

    empty: int = 1
    first: Counter[int] = field(default_factory=Counter)
    last: Counter[int] = field(default_factory=Counter)

    def __or__(self, other: _Piece) -> _Piece:
        return _Piece(self.empty + other.empty, self.first + other.first, self.last + other.last)


def _times(ways: Counter[int], factor: int) -> Counter[int]:
    return Counter({position: count * factor for position, count in ways.items() if factor})


class _Automaton:
    """A position is a place in the pattern that consumes one character."""

    def __init__(self, most_ways: int) -> None:
        self._most_ways = most_ways
        self._tests: list[re.Pattern[str]] = []
        self._follow: list[Counter[int]] = []
        self._groups: dict[int, Any] = {}
        self._samples = set(_SAMPLES)
        self._work = 0

    def sequence(self, items: Any, flags: int) -> _Piece:
        piece = _Piece()
        for item in items:
            piece = self._then(piece, self._item(item, flags))
        return piece

    def count_ways(self, whole: _Piece) -> None:
        """Extend texts a character at a time, following those with the most ways to match."""
        kinds = {
            frozenset(place for place, test in enumerate(self._tests) if test.match(sample))
            for sample in self._samples
        }
        offers = [whole.first]
        seen: set[_Ways] = set()
        for _ in range(len(self._tests) + _LONG_RUN):
            reached = set()
            for offer in offers:
                self._spend(len(offer) * len(kinds) // 8)
                for kind in kinds:
                    reached.add(tuple(sorted(each for each in offer.items() if each[0] in kind)))
            ranked = sorted((sum(n for _, n in ways), ways) for ways in reached - seen)
            seen |= reached
            if ranked and ranked[-1][0] > self._most_ways:
                raise ValueError(_TOO_SLOW)
            # One text for each furthest position, so that no part of the pattern goes unvisited.
            kept = {ways[-1][0]: ways for _, ways in ranked if ways}.values()
            busiest = (ways for _, ways in ranked[-_TEXTS_KEPT:])
            offers = [self._next(ways) for ways in {*kept, *busiest}]

    def _next(self, ways: _Ways) -> Counter[int]:
        offer: Counter[int] = Counter()
        for position, count in ways:
            self._spend(len(self._follow[position]))
            offer.update(_times(self._follow[position], count))
        return offer

    def _item(self, item: tuple[Any, Any], flags: int) -> _Piece:
        match str(item[0]), item[1]:
            case "SUBPATTERN", (group, added, removed, items):
                self._groups[group] = items
                return self.sequence(items, (flags | added) & ~removed)
            case "ATOMIC_GROUP", items:
                return self.sequence(items, flags)
            case "GROUPREF", group:
                return self.sequence(self._groups.get(group, ()), flags)
            case ("BRANCH", (_, [*branches])) | ("GROUPREF_EXISTS", (_, *branches)):
                piece = _Piece(empty=0)
                for branch in branches:
                    piece |= self.sequence(branch or (), flags)
                return piece
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT", (least, most, items):
                return self._repeat(items, flags, least, most)
            case "ASSERT" | "ASSERT_NOT", (_, items):
                return _Piece(first=self.sequence(items, flags).first)
            case "AT" | "FAILURE", _:
                return _Piece()
        return self._position(item, flags)

    def _repeat(self, items: Any, flags: int, least: int, most: int) -> _Piece:
        piece = _Piece()
        if most > _LONG_RUN:
            loop = self.sequence(items, flags)
            self._link(loop, loop)
            piece |= loop
        else:
            for _ in range(most - least):
                piece = _Piece() | self._then(self.sequence(items, flags), piece)
        for _ in range(min(least, _LONG_RUN)):
            piece = self._then(self.sequence(items, flags), piece)
        return piece

    def _position(self, item: tuple[Any, Any], flags: int) -> _Piece:
        if len(self._tests) >= _MOST_POSITIONS:
            raise ValueError(_TOO_INTRICATE)
        for kind, value in item[1] if str(item[0]) == "IN" else [item]:
            if str(kind) in ("LITERAL", "RANGE"):
                self._samples.update(map(chr, value if isinstance(value, tuple) else [value]))
        self._tests.append(_compiler.compile(_parser.SubPattern(_parser.State(), [item]), flags))
        self._follow.append(Counter())
        here = Counter([len(self._tests) - 1])
        return _Piece(0, here, here)

    def _then(self, before: _Piece, after: _Piece) -> _Piece:
        self._link(before, after)
        piece = _Piece(
            before.empty * after.empty,
            before.first + _times(after.first, before.empty),
            after.last + _times(before.last, after.empty),
        )
        if max([piece.empty, *piece.last.values()]) > self._most_ways:
            raise ValueError(_TOO_SLOW)
        return piece

    def _link(self, before: _Piece, after: _Piece) -> None:
        self._spend(_PIECE_WORK + len(before.last) * len(after.first))
        for position, count in before.last.items():
            self._follow[position].update(_times(after.first, count))

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise ValueError(_TOO_INTRICATE)
