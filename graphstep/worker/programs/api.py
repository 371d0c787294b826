"""What the app may ask of a watched program, besides the calls of a `Workspace`."""

# A declared call has no body.
# mypy: disable-error-code="empty-body"

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from graphstep.project.manifest import Manifest
from graphstep.project.project import Project
from graphstep.views import Breakpoint, RunCard


class OutsideProject(Project):
    """The runs that are stored under a key which is none of the app's projects.

    They are those of a watched program or of the Python API. It lists no graph, and each of its
    runs names the graph that made it.
    """

    @classmethod
    def of(cls, key: str) -> OutsideProject:
        return cls(key, PurePath(key).name, (), Path(__file__).parent, Manifest(Path.cwd()))


@dataclass(frozen=True)
class Pausing:
    """Where a program's later invocations wait for the user."""

    at_start: bool = False
    everywhere: tuple[Breakpoint, ...] = ()
    """The breakpoints that the program was started with, for all of its graphs."""
    by_graph: Mapping[str, tuple[Breakpoint, ...]] = field(default_factory=dict)
    """The breakpoints that were set on the page, by the name of their graph."""


@dataclass(frozen=True)
class Activity:
    """What a program's process is doing that a page should react to."""

    waiting: tuple[RunCard, ...] = ()
    """Its invocations that are paused."""
    turns: int = 0
    """How many invocations it has recorded into the run that was asked about."""
    graphs: int = 0
    """How many live graphs it has."""


class Claim(enum.IntEnum):
    """How well a process can serve a run. Of several, the one with the highest claim does."""

    NONE = 0
    HAS_GRAPH = 1
    HAS_RUN = 2
    IS_INVOKING = 3


class Program:
    """The calls that only a watched program answers."""

    def set_pausing(self, pausing: Pausing) -> None:
        """Say where its later invocations wait. The app's first call is always this one."""

    def claim(self, graph_id: str, run_id: str) -> Claim:
        """Whether it has a graph's live object, and those of a run. Either id may be empty."""

    def activity(self, run_id: str) -> Activity:
        """Its paused invocations, and how far it has got with the run in view, if any."""

    def release(self) -> None:
        """Let its paused invocations go on to their ends."""
