"""Reading langgraph.json, and the graphstep.json that may stand beside it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from graphstep.common.limits import read_json
from graphstep.common.phrases import suggestion
from graphstep.errors import InputError, LoadError
from graphstep.views import Example, GraphCard, Json

MANIFEST = "langgraph.json"
CARDS = "graphstep.json"

IGNORED_KEYS = {
    "auth": "runs have no signed-in user",
    "http.app": "its routes, middleware and lifespan do not run",
    "http.configurable_headers": "no header reaches the config",
    "checkpointer": "runs are kept in graphstep's database, until you delete them",
    "store.path": "items are kept in graphstep's database",
    "store.ttl": "items never expire",
    "encryption": "runs are stored unencrypted",
    "webhooks": "none is called",
}
"""The keys that change how a graph runs on LangGraph's server, and what happens here instead."""

_T = TypeVar("_T")
_KINDS: dict[type, str] = {
    dict: "an object",
    list: "a list",
    str: "text",
    bool: "true or false",
    int: "a number",
    float: "a number",
    type(None): "null or missing",
}


@dataclass(frozen=True)
class StoreIndex:
    """How the store's items are embedded, for search by meaning."""

    embed: str
    """`provider:model`, or a function or an `Embeddings` as `./file.py:name`."""
    dims: int
    fields: tuple[str, ...]


@dataclass(frozen=True)
class Manifest:
    """What langgraph.json says about running its graphs. Its other keys are ignored."""

    root: Path
    """The working directory, against which paths are resolved."""
    targets: Mapping[str, str] = field(default_factory=dict)
    """Where each graph is, as `./file.py:name` or `package.module:name`."""
    dependencies: tuple[str, ...] = ()
    env: str | Mapping[str, str] = field(default_factory=dict, repr=False)
    """The path of an env file, or the variables themselves."""
    index: StoreIndex | None = None
    ignored: tuple[str, ...] = ()
    """The keys of `IGNORED_KEYS` that the file sets."""


@dataclass(frozen=True)
class Place:
    """A value in a JSON file, which knows where it is and so can say what is wrong with it."""

    file: Path
    value: Json
    path: str = ""

    @classmethod
    def read(cls, file: Path) -> Place:
        try:
            return cls(file, read_json(file))
        except InputError as error:
            raise LoadError(str(error)) from None

    def error(self, problem: str) -> LoadError:
        return LoadError(f"{self.file}: {self.path or 'the top level'} {problem}")

    def as_(self, kind: type[_T], default: _T | None = None) -> _T:
        if self.value is None and default is not None:
            return default
        if not isinstance(self.value, kind):
            raise self.error(f"should be {_KINDS[kind]}, but is {_KINDS[type(self.value)]}.")
        return self.value

    def __getitem__(self, key: str) -> Place:
        path = f"{self.path}.{key}" if self.path else key
        return Place(self.file, self.as_(dict).get(key), path)

    def entries(self) -> dict[str, Place]:
        return {key: self[key] for key in self.as_(dict, {})}

    def items(self) -> list[Place]:
        values: list[Any] = self.as_(list, [])
        return [Place(self.file, v, f"{self.path}[{i}]") for i, v in enumerate(values)]

    def allow(self, *known: str) -> None:
        for key in self.as_(dict):
            if key not in known:
                raise self[key].error(f"is not a known key. {suggestion(key, known)}")


def read_manifest(file: Path) -> tuple[Manifest, tuple[GraphCard, ...]]:
    """A langgraph.json, and a card for each of its graphs. Raises `LoadError`."""
    top = Place.read(file)
    targets: dict[str, str] = {}
    cards: dict[str, GraphCard] = {}
    for graph_id, entry in top["graphs"].entries().items():
        described = isinstance(entry.value, dict)
        targets[graph_id] = (entry["path"] if described else entry).as_(str).strip()
        summary = entry["description"].as_(str, "") if described else ""
        cards[graph_id] = GraphCard(graph_id, graph_id, summary)
    if not targets:
        raise top["graphs"].error('should name a graph, as in {"agent": "./agent.py:graph"}.')
    if file.with_name(CARDS).exists():
        _add_details(cards, Place.read(file.with_name(CARDS)))
    dependencies = tuple(item.as_(str) for item in top["dependencies"].items())
    env, index = _env(top["env"]), _index(top["store"])
    ignored = tuple(key for key in IGNORED_KEYS if _is_set(top.value, key))
    return Manifest(file.parent, targets, dependencies, env, index, ignored), tuple(cards.values())


def _is_set(value: Json, dotted_key: str) -> bool:
    for key in dotted_key.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return bool(value)


def _index(store: Place) -> StoreIndex | None:
    if not store.as_(dict, {}).get("index"):
        return None
    index = store["index"]
    fields = tuple(item.as_(str) for item in index["fields"].items())
    return StoreIndex(index["embed"].as_(str), index["dims"].as_(int, 0), fields or ("$",))


def _env(place: Place) -> str | dict[str, str]:
    if isinstance(place.value, str):
        return place.value
    if not isinstance(place.value, dict | None):
        raise place.error("should be the path of an env file, or an object of variables.")
    return {
        name: str(item.value).lower() if isinstance(item.value, int | float) else item.as_(str, "")
        for name, item in place.entries().items()
    }


def _add_details(cards: dict[str, GraphCard], top: Place) -> None:
    top.allow("graphs", "$schema")
    # Entries for other ids are left alone: a folder may have several langgraph.json files.
    for graph_id, entry in top["graphs"].entries().items():
        entry.allow("title", "summary", "group", "keywords", "examples")
        if card := cards.get(graph_id):
            cards[graph_id] = replace(
                card,
                title=entry["title"].as_(str, card.title),
                summary=entry["summary"].as_(str, card.summary),
                group=entry["group"].as_(str, ""),
                keywords=tuple(item.as_(str) for item in entry["keywords"].items()),
                examples=tuple(
                    _example(item, number)
                    for number, item in enumerate(entry["examples"].items(), start=1)
                ),
            )


def _example(place: Place, number: int) -> Example:
    place.allow("title", "input", "context", "config")
    if "input" not in place.value:
        raise place.error('has no "input".')
    return Example(
        place["title"].as_(str, f"Example {number}"),
        place["input"].value,
        place["context"].as_(dict, {}) or None,
        place["config"].as_(dict, {}) or None,
    )
