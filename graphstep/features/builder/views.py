"""What the builder's page sees of drafts: plain, frozen data, free of LangChain and pydantic."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from graphstep.views import Json, Topology


@dataclass(frozen=True)
class Fix:
    """A button that mends a flaw: one of `edits.EDITS`, with its arguments."""

    label: str
    edit: str
    arguments: tuple[Json, ...]


@dataclass(frozen=True)
class Flaw:
    """Something unfinished or doubtful. `place` is a path, such as `nodes.2.sets.0.value`."""

    place: str
    message: str
    node: str | None = None
    """The node that it is about, or that its edge leaves."""
    target: str | None = None
    """Where its edge leads, if it is about an edge."""
    blocks: bool = True
    """False for a finding or a hint, with which the draft still runs."""
    fix: Fix | None = None
    fails: bool = False
    """True for a finding: the draft can be started, but a run may fail or go the wrong way."""


def finding(
    place: str,
    message: str,
    node: str | None = None,
    target: str | None = None,
    fix: Fix | None = None,
) -> Flaw:
    """A finding never blocks, so the source of a draft that has run before stays as it was."""
    return Flaw(place, message, node, target, blocks=False, fix=fix, fails=True)


@dataclass(frozen=True)
class Risk:
    """What a node would do to this computer, in the words that the user is asked to accept."""

    node: str
    text: str


@dataclass(frozen=True)
class CheckedDraft:
    """A draft that is well-formed, though perhaps not finished."""

    draft: Json
    """The draft, with every setting spelt out."""
    topology: Topology
    flaws: tuple[Flaw, ...]
    unaccepted: tuple[Risk, ...] = ()

    @property
    def blockers(self) -> tuple[Flaw, ...]:
        return tuple(flaw for flaw in self.flaws if flaw.blocks)

    @property
    def findings(self) -> tuple[Flaw, ...]:
        return tuple(flaw for flaw in self.flaws if flaw.fails)


@dataclass(frozen=True)
class Saved:
    """Where a draft is kept, and which of its saves this is."""

    key: str
    digest: str


@dataclass(frozen=True)
class Palette:
    """What a draft may be made of here."""

    kinds: Mapping[str, str]
    """What each kind of node does."""
    tools: Mapping[str, str]
