"""What a screen may ask a worker about lines and frames. All of it is for the owner alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from graphstep.common.line_views import Excerpt, Frames
from graphstep.worker.services import call, served_by


@served_by("graphstep.worker.lines.service:LineService")
class Lines(Protocol):
    @call(repeatable=True, imports=True)
    def node_code(self, graph_id: str, node: str) -> tuple[Excerpt, ...]:
        """The functions of a node, and then those of its routers."""

    @call(repeatable=True, imports=True)
    def files(self, graph_id: str) -> tuple[str, ...]:
        """The user's own files that the graph's code reaches."""

    @call(repeatable=True, imports=True)
    def file(self, graph_id: str, file: str) -> Excerpt | None:
        """All of a Python file that the graph's process has loaded, as it was then."""

    @call(repeatable=True)
    def frames(
        self, run_id: str, chosen: int = 0, watches: Sequence[str] = (), whole: str = ""
    ) -> Frames | None:
        """The frames of a pause or a failure. The variable or watch `whole` is given in full."""

    @call()
    def evaluate(self, run_id: str, key: str, chosen: int, typed: str) -> None:
        """Run Python in a frame of the pause with this key. `frames` has the reply."""
