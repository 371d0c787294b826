"""What a screen may ask a worker about drafts. A draft that is not well-formed is refused."""

from __future__ import annotations

from typing import Protocol

from graphstep.features.builder.views import CheckedDraft, Palette, Risk, Saved
from graphstep.views import GraphView, Json
from graphstep.worker.services import served_by


@served_by("graphstep.features.builder.service:DraftService")
class Drafts(Protocol):
    def offer(self) -> Palette:
        """The kinds of node, and the demo tools."""

    def read(self, draft: Json, subject: str = "The draft") -> CheckedDraft:
        """Check a draft. Nothing of it runs. `subject` begins the message of an `InputError`."""

    def risks(self, draft: Json) -> tuple[Risk, ...]:
        """All that a draft would do to this computer, whether or not that was accepted before."""

    def save(self, draft: Json, over: Saved | None, *, accept: bool) -> tuple[CheckedDraft, Saved]:
        """Check and keep a draft: under a new key, if `over` is not the latest save of its own.

        With `accept`, the user has seen or typed all of its Python.
        """

    def saved(self) -> dict[str, str]:
        """The title of each saved draft by its key, the latest first."""

    def open(self, key: str) -> tuple[CheckedDraft, Saved]:
        """A saved draft."""

    def delete(self, key: str) -> None:
        """Forget a saved draft. Its runs still open."""

    def graph(self, draft: Json) -> GraphView:
        """Keep this version of a finished draft for its runs, and load it."""

    def version(self, graph_id: str) -> CheckedDraft:
        """The draft that a graph was made from."""

    def source(self, draft: Json) -> str:
        """A draft's Python. What is unfinished raises `NotImplementedError` there."""

    def file(self, draft: Json) -> Json:
        """The draft without the settings that it has by default."""

    def export(self, draft: Json, *, server: bool) -> bytes:
        """The draft as a project of its own, zipped."""
