"""What the records of a run file must be like, for every screen to read them.

Each check raises `ValueError`. docs/stored-formats.md says what the events mean.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Container, Iterable
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Literal, NotRequired

from langchain_core.messages import BaseMessage
from langgraph.types import Interrupt
from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    InstanceOf,
    StrictInt,
    StrictStr,
    TypeAdapter,
    with_config,
)
from typing_extensions import TypedDict

from graphstep.common.layer_views import Action, Moment
from graphstep.engine.execution import ROOT_FRAME
from graphstep.engine.replay.model_calls import tokens_of
from graphstep.storage.journal import Event
from graphstep.structure.mermaid import diagram
from graphstep.views import Failure, Topology

_LAST_SEQ = 2**30
_Count = Annotated[int, Field(ge=0)]
_Seconds = Annotated[FiniteFloat, Field(ge=0, le=1e9)]
_Tasks = dict[str, Annotated[int, Field(ge=0, le=1_000_000)]]
_Time = Annotated[str, AfterValidator(datetime.fromisoformat)]
_Edges = list[tuple[str, str]]


class _Key(TypedDict):
    reducer: str
    delta: bool
    function: str | None


class _Shape(TypedDict):
    id: str
    path: str
    topology: Topology
    keys: dict[str, _Key]
    one_value: bool


class _Graph(_Shape):
    graph: str


class _Any(TypedDict, total=False):
    """What is read of an event, whatever its kind."""

    edges: _Edges
    dropped: _Edges
    edits: list[str]


class _Boundary(_Any):
    frame: str
    ns: str
    checkpoint: str
    superstep: int
    stop: int
    next: _Tasks
    origin: NotRequired[int]
    edited: NotRequired[list[str]]


class _InnerBoundary(_Boundary):
    path: str
    shape: str
    caller: str
    outer: str
    outer_checkpoint: str


class _Enter(_Any):
    key: str
    name: str
    direct: bool
    unresumable: NotRequired[str]


class _Stream(_Any):
    frame: str


class _Step(_Any):
    key: str
    name: str
    frame: str
    checkpoint: str
    task: str
    outcome: Literal["done", "cached", "failed", "handled", "interrupted"]
    seconds: _Seconds
    wrote: list[str]
    error: NotRequired[str]
    retries: NotRequired[list[str]]
    usage: NotRequired[dict[str, _Count]]
    tools: NotRequired[list[str]]
    notes: NotRequired[list[str]]


@with_config(ConfigDict(extra="forbid"))
class _Tokens(TypedDict):
    input_tokens: _Count
    output_tokens: _Count


class _Model(_Any):
    key: str
    name: str
    model: str
    request: str
    occurrence: _Count
    origin: Literal["model", "replayed", "typed"]
    seconds: _Seconds
    tokens: _Tokens
    error: NotRequired[str]


class _Snapshot(_Any):
    frame: str
    next: _Tasks
    store: _Count
    calls: NotRequired[dict[str, str]]


class _Fork(TypedDict):
    replay: bool
    store: list[tuple[str, _Count]]
    frame: str
    edits: list[str]
    edges: _Edges
    dropped: _Edges
    tools: list[str]


class _Notice(_Any):
    text: str


class _Asked(TypedDict):
    id: str
    key: str
    node: str


class _End(_Any):
    status: Literal["finished", "failed", "interrupted", "stopped"]
    asked: NotRequired[list[_Asked]]
    failure: NotRequired[Failure]
    key: NotRequired[str]


# The values that are stored beside events.


class _Printed(TypedDict):
    parts: list[tuple[str, str]]
    size: StrictInt


class _TraceEvent(TypedDict, total=False):
    name: StrictStr
    now: StrictStr
    error: StrictStr
    changes: list[tuple[StrictStr, StrictStr | None, StrictStr | None]]


class _Trace(TypedDict):
    layers: list[tuple[StrictStr, StrictInt]]
    node: StrictStr
    given: NotRequired[StrictStr]
    events: list[_TraceEvent]


@with_config(ConfigDict(extra="allow"))
class _Notes(TypedDict, total=False):
    layers: list[_Trace]
    output: list[_Printed]
    store: list[tuple[list[str], str]]


_Error = TypedDict("_Error", {"class": str, "args": list[Any], "fields": dict[str, Any]})


class _Kept(TypedDict, total=False):
    writes: list[tuple[str, Any]]
    interrupts: list[InstanceOf[Interrupt]]
    error: _Error
    notes: _Notes


class _Call(TypedDict):
    texts: Annotated[list[str], Field(min_length=1)]
    replies: list[InstanceOf[BaseMessage] | dict[str, Any]]
    generation_info: NotRequired[list[dict[str, Any] | None]]
    pieces: NotRequired[list[str | dict[str, Any]]]


class _Config(TypedDict, total=False):
    configurable: dict[Any, Any] | None


class _Settings(TypedDict):
    config: _Config
    context: Any


class _Text(TypedDict, total=False):
    tools: list[Any] | None
    tool_calls: list[Any]


class _Inside(TypedDict):
    key: str
    point: tuple[str, Moment, _Count]
    failures: list[tuple[_Count, _Error]]
    action: NotRequired[Action]


class _Changed(TypedDict):
    value: Any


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
    counters_since_delta_snapshot: dict[str, tuple[_Count, _Count]] | None


_ANSWERS = dict[str, list[Any]]
_KINDS: dict[str, tuple[Any, Any]] = {
    "settings": (_Any, _Settings),
    "input": (_Any, None),
    "answer": (_Any, _ANSWERS | None),
    "retry": (_Any, _ANSWERS | None),
    "fork": (_Fork, None),
    "inside": (_Inside, _Changed | None),
    "shape": (_Shape, None),
    "boundary": (_Boundary, _Kept | None),
    "enter": (_Enter, None),
    "entry": (_Step, _Kept | None),
    "step": (_Step, _Kept | None),
    "model": (_Model, _Call),
    "stream": (_Stream, list[tuple[list[str], str, Any]] | None),
    "snapshot": (_Snapshot, None),
    "notice": (_Notice, None),
    "end": (_End, list[tuple[Any, Any]] | None),
}
"""The data and the value of each kind of event."""
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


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
    _json(tuple[str, str, Annotated[int, Field(ge=-9, lt=_LAST_SEQ)], str, str, int], fields)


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
        case "boundary" if event["frame"] != ROOT_FRAME:
            _json(_InnerBoundary, event.data)
        case "boundary":
            inner = _InnerBoundary.__annotations__.keys() - _Boundary.__annotations__.keys()
            _require(not inner & event.data.keys(), "the root graph is inside another")
        case "model":
            _require(all(name in texts for name in value["texts"]), "a request is missing")
            _json(_Tokens, tokens_of(value["replies"]))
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
    text = json.dumps(data, ensure_ascii=False).encode(errors="replace")
    return _adapter(kind).validate_json(text, strict=True)


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
