"""What a screen sees of another program's database. Every string may hold anyone's text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from graphstep.common.outcomes import Outcome
from graphstep.views import Json, Question, Write

ThreadStatus: TypeAlias = Literal["paused", "interrupted", "finished", "failed", "unreadable"]
"""`paused` has tasks to run: a database cannot tell whether its owner is running them."""
Order: TypeAlias = Literal["newest", "id"]


@dataclass(frozen=True)
class Search:
    text: str = ""
    within: Literal["id", "contents"] = "id"
    only: Literal["interrupted", "failed"] | None = None
    order: Order | None = None
    """By default, the one that the database can give without reading all of it."""


@dataclass(frozen=True)
class ThreadCard:
    id: str
    checkpoints: int
    status: ThreadStatus
    title: str = ""
    """Its first input, in a few words."""
    updated: float | None = None


@dataclass(frozen=True)
class ThreadPage:
    cards: tuple[ThreadCard, ...]
    order: Order
    more: str | None = None
    """What to give as `after` for the next page, if there is one."""


@dataclass(frozen=True)
class TaskView:
    """A task that follows a checkpoint, and what became of it."""

    name: str
    outcome: Outcome
    error: str = ""
    questions: tuple[Question, ...] = ()
    answers: tuple[Json, ...] = ()
    writes: tuple[Write, ...] = ()


@dataclass(frozen=True)
class Row:
    """A checkpoint on a thread's timeline."""

    id: str
    step: int | None
    label: str
    """What led to it: the nodes that ran, `input` or `update_state`."""
    path: str = ""
    """The node whose subgraph it belongs to."""
    depth: int = 0
    time: float | None = None
    outcomes: tuple[Outcome, ...] = ()
    """Those of the tasks that follow it, unless they simply ran."""
    answered: bool = False
    unreadable: bool = False
    branches: tuple[int, ...] = ()
    """The other branches that part from this one here."""


@dataclass(frozen=True)
class Branch:
    number: int
    """From 1, oldest first."""
    head: str
    """Its last checkpoint."""
    time: float | None = None


@dataclass(frozen=True)
class ThreadView:
    """A thread, looked at from one checkpoint."""

    card: ThreadCard
    branches: tuple[Branch, ...]
    branch: Branch
    rows: tuple[Row, ...]
    """The part of the branch's timeline that has `at`."""
    at: Row
    earlier: str | None = None
    """The checkpoint before `rows`, if there is one."""
    later: str | None = None
    tasks: tuple[TaskView, ...] = ()
    is_present: bool = False
    """The thread was left here, so its tasks are still open."""
    metadata: Mapping[str, Json] = field(default_factory=dict)
    problem: str = ""
    """Why the checkpoint cannot be read."""
