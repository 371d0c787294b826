"""What is read from a run, as screens get it. `at` is always the index of a snapshot in its run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from graphstep.common.findings import Check
from graphstep.views import Change, Field, Json, Message, RunCard, Topology

Owner = Literal["project", "run"]

OUTPUT_TOPIC = "output"
"""The topic that is among a step's `notes` if it printed or logged."""


@dataclass(frozen=True)
class Editable:
    """A key as an editor begins with it."""

    field: Field
    """Its kind says which editor suits: `messages`, `json`, or a typed box."""
    is_set: bool
    value: Json
    """Parts that JSON cannot spell are described in angle brackets, and stay if left alone."""


@dataclass(frozen=True)
class Edit:
    """What to change at a snapshot. With nothing in it, a plain fork."""

    at: int
    set: Mapping[str, Json] = field(default_factory=dict)
    unset: tuple[str, ...] = ()
    level: int | None = None


@dataclass(frozen=True)
class Preview:
    """What a fork would be. Nothing has been stored."""

    changes: tuple[Change, ...]
    omitted: int
    next: tuple[str, ...]
    rerouted: tuple[str, ...] | None = None
    """What would be next after routing again, if that is something else. Empty for the end."""
    routing_note: str = ""
    """Why routing again is not on offer, where the user might expect it."""
    tools: tuple[str, ...] = ()
    """Those that the source ran after this snapshot, and the fork may run again."""


@dataclass(frozen=True)
class Branch:
    """One run of a family of forks."""

    card: RunCard
    parent: str | None
    start: int
    """The last snapshot that it shares with its parent."""
    snapshots: int
    """Those shared included."""
    edits: tuple[str, ...] = ()
    shared_steps: int = 0
    """How many steps were done by `start`."""


@dataclass(frozen=True)
class KeyWrite:
    at: int
    """The first snapshot that shows it."""
    writer: str
    wrote: str
    became: str


@dataclass(frozen=True)
class KeyHistory:
    """A page of a key's writes, oldest first. Page 0 has the newest."""

    writes: tuple[KeyWrite, ...]
    total: int
    page: int
    pages: int


@dataclass(frozen=True)
class Hit:
    """A step in which a text appears."""

    at: int
    node: str
    where: str
    """A key of the state, or `error`, `question` or `model request`."""
    before: str
    match: str
    after: str


@dataclass(frozen=True)
class Side:
    """One run in a comparison."""

    card: RunCard
    snapshots: int
    visits: Mapping[str, int]
    edges: tuple[tuple[str, str], ...]
    model_calls: int
    replayed: int
    tool_calls: int
    input_tokens: int
    output_tokens: int
    seconds: float
    edits: tuple[Change, ...] = ()
    """What was edited in this run since the two parted."""


@dataclass(frozen=True)
class Parting:
    """The first step that differs."""

    step: int
    """Its number in the first run that has it, from 1; 0 for the input."""
    kind: Literal["input", "path", "output"]
    nodes: tuple[str, str]
    """What each run did there; empty if it had come to rest."""
    at: tuple[int, int]
    """The snapshot of each run just after it."""
    changes: tuple[Change, ...] = ()
    """How the second run's writes differ from the first's."""


@dataclass(frozen=True)
class RequestParting:
    """The first model call whose request differs."""

    step: int
    node: str
    calls: tuple[int, int]
    """Its number in each run."""
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Comparison:
    sides: tuple[Side, Side]
    topology: Topology
    """Both graphs' nodes and edges."""
    shared: int
    """How many snapshots the two have in common, as forks."""
    parting: Parting | None
    request: RequestParting | None = None


@dataclass(frozen=True)
class KeyPair:
    key: str
    previews: tuple[str | None, str | None]
    """None where it is not set."""
    same: bool
    changes: tuple[Change, ...] = ()
    """Inside a long value that is no conversation."""


@dataclass(frozen=True)
class MessagePair:
    messages: tuple[Message | None, Message | None]
    same: bool


@dataclass(frozen=True)
class StatePair:
    """Two states side by side."""

    subgraphs: tuple[str, str]
    keys: tuple[KeyPair, ...]
    messages: tuple[MessagePair, ...]
    """A page of the conversation."""
    page: int
    pages: int


@dataclass(frozen=True)
class Memory:
    """One item of the long-term store."""

    namespace: tuple[str, ...]
    key: str
    text: str
    """Its value, to read."""
    omitted: int = 0
    json: str = ""
    """Its value as indented JSON, to edit; empty if that is too long."""


@dataclass(frozen=True)
class Memories:
    items: tuple[Memory, ...]
    total: int
    page: int
    pages: int
    owner: Owner
    """Whether all of the project's runs share it, or it is this run's own copy."""


@dataclass(frozen=True)
class File:
    name: str
    content: bytes


@dataclass(frozen=True)
class Printed:
    """Text that a task wrote. `source` is `stdout`, `stderr`, a log level, or `omitted`."""

    source: str
    text: str


@dataclass(frozen=True)
class Symptom:
    """Something that went wrong in a run, where it first did."""

    check: Check
    at: int
    """The index of the snapshot that shows it."""
    tab: str = "changes"
    """Where to look there."""
    row: str = ""
    """The row of the trace that shows it, if one does."""


@dataclass(frozen=True)
class Examination:
    symptoms: tuple[Symptom, ...] = ()
    complete: bool = True
    """False if the run is so long that only its beginning has been read. Ask again for more."""
