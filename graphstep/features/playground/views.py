"""The playground, as screens get it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from graphstep.views import Change, Json, Message


@dataclass(frozen=True)
class RequestEdit:
    """What a variant changes in a request. With nothing in it, the request is sent as it was."""

    system_prompt: str | None = None
    """None keeps it, and a blank leaves it out."""
    messages: Mapping[str, str | None] = field(default_factory=dict)
    """A new text for a message, or None to leave it out, by its index in the whole request."""
    added: tuple[tuple[str, str], ...] = ()
    """The type and the text of each message to put at the end."""
    tools: Mapping[str, Json] = field(default_factory=dict)
    """By a tool's name: its new description, its whole definition, or None to leave it out."""
    settings: Mapping[str, Json] = field(default_factory=dict)
    """None unsets one."""
    model_name: str = ""
    """Another model at the same endpoint."""


@dataclass(frozen=True)
class Part:
    """A message of the request, as the editor begins with it."""

    index: int
    role: str
    text: str
    note: str = ""
    """What else it holds, such as tool calls."""


@dataclass(frozen=True)
class Reply:
    id: int
    """0 is the run's own."""
    message: Message | None
    error: str = ""


@dataclass(frozen=True)
class Group:
    """The replies of a variant that do the same."""

    does: str
    """Such as "calls `search`"."""
    replies: tuple[Reply, ...]


@dataclass(frozen=True)
class Variant:
    id: str
    """Blank for the run's own call."""
    model: str
    edit: RequestEdit
    changes: tuple[Change, ...]
    groups: tuple[Group, ...]
    """The largest first."""
    sent: int
    input_tokens: int
    output_tokens: int
    seconds: float
    cost: float | None
    """These four are sums. The cost is None if the model has no price, or reported no tokens."""
    changes_prompt: bool = False


@dataclass(frozen=True)
class Board:
    """A model call, with all that was tried at it."""

    number: int
    node: str
    model: str
    system_prompt: str
    messages: tuple[Part, ...]
    tools: Mapping[str, Mapping[str, Json]]
    settings: Mapping[str, Json]
    is_paid: bool
    """Whether its model is a real one."""
    variants: tuple[Variant, ...]


@dataclass(frozen=True)
class CodeChange:
    """A change to make in the code, so that a prompt holds without the playground."""

    place: str
    """A file and a line. Blank if the text was not found in the project's code."""
    before: str
    after: str


@dataclass(frozen=True)
class PromptInUse:
    node: str
    changes: tuple[CodeChange, ...]
