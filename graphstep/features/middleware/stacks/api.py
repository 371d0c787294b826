"""What a screen may ask a worker about stacks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from graphstep.features.codegen.views import Kind, Problem, Setting
from graphstep.views import GraphView, Json
from graphstep.worker.services import call, served_by


@dataclass(frozen=True)
class Catalogue:
    """All that a stack may be made of."""

    kinds: Mapping[str, Kind]
    tools: Mapping[str, str]
    """What each demo tool does."""
    forms: Mapping[str, tuple[Setting, ...]]
    """The forms for the rest of a stack: `agent`, `faults`, `output` and `field`."""


@dataclass(frozen=True)
class Composed:
    """A valid stack, and the agent that it makes."""

    stack: Json
    """The stack, with every setting spelt out."""
    graph: GraphView
    source: str
    names: tuple[str, ...]
    """What LangChain calls each layer of the stack, whether it is on or off."""
    turned_off: tuple[str, ...] = ()
    """Layers that a link or a file asked for, but that only the user can turn on."""


@served_by("graphstep.features.middleware.stacks.service:StackService")
class Stacks(Protocol):
    @call(repeatable=True, who="guest")
    def catalogue(self) -> Catalogue:
        """The kinds of layer, the demo tools, and the forms of a stack."""

    @call(who="guest")
    def compose(self, stack: Json) -> Composed | tuple[Problem, ...]:
        """The agent of a stack that the user has edited, or what is wrong with it."""

    @call(who="guest")
    def take_in(self, stack: Json, subject: str) -> Composed:
        """The agent of a stack from a link or a file, with its risky layers turned off.

        `subject` begins the message of an `InputError`.
        """

    @call(repeatable=True, who="guest")
    def open(self, graph_id: str) -> Composed:
        """A stack that has been composed before."""

    @call(who="guest")
    def save(self, graph_id: str) -> None:
        """Keep a stack under its title, in place of any other of that title."""

    @call(repeatable=True, who="guest")
    def saved(self) -> tuple[str, ...]:
        """The titles of the saved stacks, the latest first."""

    @call(repeatable=True, who="guest")
    def open_saved(self, title: str) -> Composed:
        """The stack that was saved under a title."""

    @call(who="guest")
    def delete(self, title: str) -> None:
        """Forget a saved stack. Its runs still open."""

    @call(who="guest")
    def export(self, graph_id: str, *, server: bool = False) -> bytes:
        """The stack as a project of its own, zipped."""
