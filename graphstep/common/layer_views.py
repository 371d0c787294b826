"""Plain, frozen data about calls that pass through an agent's layers, for scripts and screens."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from graphstep.views import Json, Where

Moment: TypeAlias = Literal["in", "pass", "retry", "centre", "out"]
"""A layer is entered, passes the request on, does so again, and is left. The centre is the call."""
Action: TypeAlias = Literal["request", "result", "skip", "raise"]
"""What a user can do at a pause among layers."""


class Point(NamedTuple):
    """A place in a task that is the same whenever the task is replayed."""

    layer: str
    """Empty for the model or tool itself."""
    moment: Moment
    nth: int
    """Counts the layer's visits from 0; for `retry` its retries, and for `centre` the calls."""


@dataclass(frozen=True)
class Layer:
    name: str
    kind: str
    """The name of its class."""
    hooks: tuple[str, ...]
    jumps: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each hook that may jump, where to."""
    tools: tuple[str, ...] = ()
    """Those that it gives the agent."""


@dataclass(frozen=True)
class Difference:
    what: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Beat:
    """A row of the trace: one thing that a layer or the user did, or the call at the centre."""

    layer: str
    """Empty for the model or tool itself."""
    hook: str
    way: Literal["in", "centre", "out"]
    depth: int
    tone: Literal[
        "quiet", "changed", "retry", "error", "swallowed", "jump", "asked", "edited", "waiting"
    ]
    text: str
    received: str = ""
    passed: str = ""
    differences: tuple[Difference, ...] = ()
    skipped: tuple[str, ...] = ()
    task: str = ""
    """The key of the task that it happened in."""
    step: int | None = None
    """That task's step, or None while it has not ended."""
    point: Point | None = None
    """Where to pause to see it happen again."""
    raised: Json = None
    """For a model call that failed, enough of its error to raise that again."""


@dataclass(frozen=True)
class RequestMessage:
    place: int
    kind: str
    text: str
    is_whole: bool


@dataclass(frozen=True)
class LayerPause:
    """The request or the result at a pause among layers, as it is now, without secrets."""

    where: Where
    point: Point
    actions: tuple[Action, ...]
    """Those that make sense here."""
    prompt: str | None = None
    """Set for a request to a model, like `tools` and `messages`."""
    tools: tuple[str, ...] = ()
    messages: tuple[RequestMessage, ...] = ()
    """The last few of the request, or for a hook that is a node, of the state."""
    args: Json = None
    """Set for a request to a tool."""
    result: str | None = None
    """The text of what is on its way out, if that is a message."""
    tool_calls: Json = None
    error: str = ""


@dataclass(frozen=True)
class Passage:
    """One model call with the hooks around it, or one tool call, through every layer."""

    number: int
    total: int
    title: str
    kind: Literal["model", "tool"]
    place: str
    layers: tuple[Layer, ...]
    beats: tuple[Beat, ...]
    is_live: bool = False
    """The run is paused inside this call, at its last beat."""
    pause: LayerPause | None = None
