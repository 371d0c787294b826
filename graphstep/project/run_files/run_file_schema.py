"""What the records of a run file must be like, for every screen to read them.

Each check raises `ValueError`. The events are defined in `storage/events.py`.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Container, Iterable
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Literal, NotRequired, get_args, get_type_hints

from pydantic import (
    AfterValidator,
    Field,
    StrictInt,
    TypeAdapter,
)
from typing_extensions import TypedDict

from graphstep.engine.execution import ROOT_FRAME
from graphstep.engine.replay.model_calls import tokens_of
from graphstep.storage.events import Count, Kinds, Nesting, Shape, Tokens
from graphstep.storage.journal import Event
from graphstep.structure.mermaid import diagram
from graphstep.views import Topology

_LAST_SEQ = 2**30
_Time = Annotated[str, AfterValidator(datetime.fromisoformat)]
_Write = tuple[str, str, Annotated[int, Field(ge=-9, lt=_LAST_SEQ)], str, str, int]


class _Graph(Shape):
    graph: str


class _Text(TypedDict, total=False):
    tools: list[Any] | None
    tool_calls: list[Any]


class _Item(TypedDict):
    namespace: list[str]
    key: str
    index: list[str] | Literal[False] | None
    created: NotRequired[_Time]
    updated: NotRequired[_Time]
    by: NotRequired[str]


class _Checkpoint(TypedDict):
    v: StrictInt
    id: str
    channel_values: dict[str, Any]
    channel_versions: dict[str, str | StrictInt | float]
    versions_seen: dict[str, dict[str, str | StrictInt | float]]


class _Metadata(TypedDict, total=False):
    counters_since_delta_snapshot: dict[str, tuple[Count, Count]] | None


_KINDS = {kind: get_args(pair) for kind, pair in get_type_hints(Kinds).items()}
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
_to_json = json.JSONEncoder(ensure_ascii=False).encode


def check_graph(shape: object) -> None:
    _check_drawable(_json(_Graph, shape)["topology"])


def check_text(text: str) -> None:
    _json(_Text, json.loads(text))


def check_item(data: str, value: object) -> None:
    _json(_Item, json.loads(data))
    _require(isinstance(value, dict | None), "an item of the store is no object")


def check_checkpoint(checkpoint: object) -> None:
    _adapter(_Checkpoint).validate_python(checkpoint)


def check_links(links: object) -> None:
    _json(list[tuple[list[int | str], list[int | str]]], links)


def check_write(fields: object) -> None:
    _json(_Write, fields)


def check_place(seq: object) -> None:
    _require(type(seq) is int and 0 <= seq < _LAST_SEQ, "a value has no place")


def check_metadata(metadata: object) -> None:
    _json(_Metadata, metadata)


def check_event(event: Event, value: Any, texts: Container[str]) -> None:
    """`texts` are the digests of those that its run has."""
    of_data, of_value = _KINDS[event.kind]
    data = _json(of_data, event.data)
    _adapter(of_value).validate_python(value)
    _require(type(event.seq) is int and 0 < event.seq < _LAST_SEQ, "an event has no place")
    match event.kind:
        case "shape":
            _check_drawable(data["topology"])
        case "boundary":
            nesting = Nesting.__annotations__.keys()
            wanted = set() if event["frame"] == ROOT_FRAME else set(nesting)
            _require(nesting & event.data.keys() == wanted, "a graph is in the wrong place")
        case "model":
            _require(all(name in texts for name in value["texts"]), "a request is missing")
            _json(Tokens, tokens_of(value["replies"]))
        case "entry" | "step":
            kept = value or {}
            notes = kept.get("notes", {})
            _require(all(notes.get(topic) for topic in data.get("notes", ())), "a note is missing")
            _require(not event.get("asks") or "interrupts" in kept, "a question is missing")
        case "inside":
            _require("action" not in data or value, "a change is missing")
        case "end":
            _require("key" not in data or "bad_answer" in event.data, "a failure is incomplete")


def check_order(events: Iterable[Event]) -> None:
    """An event may name only graphs that have begun, and none may be inside itself."""
    outers: dict[str, str | None] = {}
    shapes: set[str | None] = {None}
    last = 0
    for event in events:
        _require(event.seq > last, "the events are out of order")
        last = event.seq
        if event.kind == "shape":
            shapes.add(event["id"])
        elif event.kind == "boundary":
            outer = event.get("outer")
            _require(outer is None or outer in outers, "a subgraph is inside of nothing")
            _require(outers.setdefault(event["frame"], outer) == outer, "a subgraph has moved")
            _require(event.get("shape") in shapes, "a subgraph has no shape")
        elif event.kind in ("entry", "step", "snapshot", "fork"):
            _require(event["frame"] in outers, "an event is of no graph")


def _check_drawable(topology: Topology) -> None:
    """An edge to nowhere cannot be drawn, nor a node that is inside itself."""
    names = {node.name for node in topology.nodes}
    ends = {end for edge in topology.edges for end in (edge.source, edge.target)}
    boxes = diagram(Topology(topology.nodes, ())).nodes
    _require(ends <= names <= boxes.keys(), "a graph cannot be drawn")


def _json(kind: Any, data: object) -> Any:
    # As text, in which a list may stand for a tuple. Pydantic refuses half a surrogate pair.
    text = _to_json(data).encode(errors="replace")
    return _adapter(kind).validate_json(text, strict=True)


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
