"""Reading a project's `lessons/*.toml`. docs/lessons.md describes the format."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from graphstep.common.phrases import suggestion
from graphstep.errors import LoadError
from graphstep.project.manifest import Place
from graphstep.project.project import Project
from graphstep.views import END, Example, GraphCard, Json

FOLDER = "lessons"
VERDICTS = {True: "it holds", False: "there is a way round", None: "it cannot be known"}

_LARGEST_FILE = 1_000_000
_SIMPLE_MOVES = ("step", "into", "over", "out", "continue")
_MOVES = {
    "start": (),
    "input": ("context", "config"),
    "run_to": (),
    "answer": (),
    "follow_up": (),
    "fork": ("set", "route"),
}
_STOP_KEYS = ("first", "say", "ask", "choices", "then", "watch", "prove", "expect", "why", "look")


@dataclass(frozen=True)
class Move:
    """Something done to the run. A `start` has an `Example` as its value."""

    kind: str
    value: Json = None
    edits: Mapping[str, Json] = field(default_factory=dict)
    route: bool = False


@dataclass(frozen=True)
class Stop:
    place: str
    """The stop's file and its place in that file, for messages."""
    first: tuple[Move, ...]
    say: str
    ask: str
    choices: tuple[Json, ...]
    then: tuple[Move, ...]
    watch: str
    prove: tuple[str, str] | None
    """The `through` and `to` of a proof, which takes the place of `watch`."""
    expect: int
    """The place in `choices` of the outcome that `why` explains."""
    why: str
    look: str = ""


@dataclass(frozen=True)
class Lesson:
    graph: str
    title: str
    part: str
    stops: tuple[Stop, ...]


def read_lessons(project: Project) -> tuple[Lesson, ...]:
    """A project's lessons, by file name, then as written. A `LoadError` names the faulty place."""
    try:
        files = sorted((project.file.parent / FOLDER).glob("[!.]*.[tT][oO][mM][lL]"))
        return tuple(
            lesson for file in files for lesson in _read(file, file.stat().st_mtime_ns, project)
        )
    except OSError as error:
        raise LoadError(f"{error.filename} cannot be read: {error.strerror}.") from None


def label(choice: Json) -> str:
    if isinstance(choice, bool):
        return "yes" if choice else "no"
    return str(choice) or "nothing"


@lru_cache(maxsize=64)
def _read(file: Path, _changed_at: int, project: Project) -> tuple[Lesson, ...]:
    if file.stat().st_size > _LARGEST_FILE:
        raise LoadError(f"{file} is larger than the limit of 1 MB. Split it.")
    try:
        document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        top = Place(file, json.loads(json.dumps(document, default=str)))  # dates become text
    except UnicodeDecodeError:
        raise LoadError(f"{file} is not in UTF-8. Save it in that encoding.") from None
    except (ValueError, RecursionError) as error:
        raise LoadError(f"{file} is not valid TOML: {error}.") from None
    top.allow("part", "lesson")
    part = top["part"].as_(str, "")
    # One file of a project has only some of its graphs.
    places = [
        place
        for place in top["lesson"].items()
        if not project.is_bare or any(card.id == place["graph"].value for card in project.cards)
    ]
    return tuple(_lesson(place, part, project) for place in places)


def _lesson(place: Place, part: str, project: Project) -> Lesson:
    place.allow("graph", "title", "stop")
    cards, graph = {card.id: card for card in project.cards}, place["graph"].as_(str)
    if graph not in cards:
        raise place["graph"].error(f"names no graph of the project. {suggestion(graph, cards)}")
    if not (stops := place["stop"].items()):
        raise place.error("has no stop. Begin each with [[lesson.stop]].")
    card = cards[graph]
    read = tuple(_stop(each, card, opens=not number) for number, each in enumerate(stops))
    return Lesson(graph, place["title"].as_(str, "").strip() or card.title, part, read)


def _stop(place: Place, card: GraphCard, *, opens: bool) -> Stop:
    place.allow(*_STOP_KEYS)
    first, then = (tuple(_move(m, card) for m in place[key].items()) for key in ("first", "then"))
    if opens and not (first and first[0].kind == "start"):
        if not card.examples:
            raise place["first"].error("should begin with {input = ...}: the graph has no example.")
        first = (Move("start", card.examples[0]), *first)
    prove, choices = None, place["choices"].as_(list, [])
    if place["prove"].value is not None:
        place["prove"].allow("through", "to")
        prove = (place["prove"]["through"].as_(str), place["prove"]["to"].as_(str, END))
        choices = list(VERDICTS.values())
    elif len(choices) < 2 or not all(isinstance(c, str | int | float) for c in choices):
        raise place["choices"].error("should list two or more texts, numbers or booleans.")
    elif len(set(choices)) < len(choices) or len(set(map(label, choices))) < len(choices):
        raise place["choices"].error("has two that are equal, or that would look the same.")
    if (expect := place["expect"].value) not in choices:
        raise place["expect"].error(f"should be one of {json.dumps(choices, ensure_ascii=False)}.")
    return Stop(
        place=f"{place.file}: {place.path}",
        first=first,
        say=place["say"].as_(str, "").strip(),
        ask=_words(place["ask"]),
        choices=tuple(choices),
        then=then,
        watch="" if prove else place["watch"].as_(str),
        prove=prove,
        expect=choices.index(expect),
        why=place["why"].as_(str).strip(),
        look=place["look"].as_(str, ""),
    )


def _words(place: Place) -> str:
    if not (text := place.as_(str).strip()):
        raise place.error("is empty.")
    return text


def _move(place: Place, card: GraphCard) -> Move:
    if place.value in _SIMPLE_MOVES:
        return Move(place.value)
    kinds = [key for key in _MOVES if isinstance(place.value, dict) and key in place.value]
    if len(kinds) != 1:
        simple, others = ", ".join(map(json.dumps, _SIMPLE_MOVES)), ", ".join(_MOVES)
        raise place.error(f"should be {simple}, or a table with one of {others}.")
    (kind,) = kinds
    place.allow(kind, *_MOVES[kind])
    given = place[kind]
    if kind == "start":
        examples = {example.title: example for example in card.examples}
        if (title := given.as_(str)) not in examples:
            raise given.error(f"names no example of {card.id}. {suggestion(title, examples)}")
        return Move(kind, examples[title])
    if kind == "input":
        context, config = (place[key].as_(dict, {}) or None for key in _MOVES[kind])
        return Move("start", Example("", given.value, context, config))
    if kind == "fork":
        return Move(
            kind, given.as_(str), place["set"].as_(dict, {}), place["route"].as_(bool, False)
        )
    return Move(kind, given.as_(str) if kind == "run_to" else given.value)
