"""What a screen may ask a worker about drafts. A draft that is not well-formed is refused."""

from __future__ import annotations

from typing import Protocol

from graphstep.features.builder.views import CheckedDraft, Palette, Risk, Saved
from graphstep.views import GraphView, Json
from graphstep.worker.services import call, served_by


@served_by("graphstep.features.builder.service:DraftService")
class Drafts(Protocol):
    @call(repeatable=True, who="guest")
    def offer(self) -> Palette:
        """The kinds of node, and the demo tools."""

    @call(repeatable=True, who="guest")
    def read(self, draft: Json, subject: str = "The draft") -> CheckedDraft:
        """Check a draft. Nothing of it runs. `subject` begins the message of an `InputError`."""

    @call(repeatable=True, who="guest")
    def risks(self, draft: Json) -> tuple[Risk, ...]:
        """All that a draft would do to this computer, whether or not that was accepted before."""

    @call(who="guest")
    def save(self, draft: Json, over: Saved | None, *, accept: bool) -> tuple[CheckedDraft, Saved]:
        """Check and keep a draft: under a new key, if `over` is not the latest save of its own.

        With `accept`, the user has seen or typed all of its Python.
        """

    @call(repeatable=True, who="guest")
    def saved(self) -> dict[str, str]:
        """The title of each saved draft by its key, the latest first.

        A title that several have is followed by ` · `, when it was saved and its first nodes.
        """

    @call(repeatable=True, who="guest")
    def open(self, key: str) -> tuple[CheckedDraft, Saved]:
        """A saved draft."""

    @call(who="guest")
    def delete(self, key: str) -> None:
        """Forget a saved draft. Its runs still open."""

    @call(who="guest")
    def graph(self, draft: Json) -> GraphView:
        """Keep this version of a finished draft for its runs, and load it."""

    @call(repeatable=True, who="guest")
    def version(self, graph_id: str) -> CheckedDraft:
        """The draft that a graph was made from."""

    @call(repeatable=True, who="guest")
    def source(self, draft: Json) -> str:
        """A draft's Python. What is unfinished raises `NotImplementedError` there."""

    @call(repeatable=True, who="guest")
    def file(self, draft: Json) -> Json:
        """The draft without the settings that it has by default."""

    @call(who="guest")
    def export(self, draft: Json, *, server: bool) -> bytes:
        """The draft as a project of its own, zipped."""
