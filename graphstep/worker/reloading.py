"""Deciding when a project's saved changes are taken up."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from graphstep.errors import LoadError
from graphstep.project.interpreter import interpreter
from graphstep.project.project import Project, open_project
from graphstep.project.sources import Sources, Stamp, check_syntax
from graphstep.worker.api import Freshness

# An editor may empty or remove a file on its way to saving it.
_SETTLE_SECONDS = 0.03


class Reloader:
    """`restart` starts a worker on the new code, unless `is_busy` says that a run is moving."""

    def __init__(
        self, project: Project, is_busy: Callable[[], bool], restart: Callable[[], None]
    ) -> None:
        self.project = project
        self.sources = Sources(project)
        self._is_busy = is_busy
        self._restart = restart
        self._lock = threading.Lock()
        self.revision = 0
        self._forced = False
        self._judged: tuple[dict[str, Stamp], Project | LoadError] | None = None

    def reload(self, *, force: bool) -> Freshness:
        with self._lock:
            changes = self.sources.changes()
            if force:
                self._forced, self._judged = True, None
            if not changes and not self._forced:
                return Freshness(self.revision)
            if self._judged is None or self._judged[0] != changes:
                time.sleep(_SETTLE_SECONDS)
                changes = self.sources.changes()
                self._judged = changes, self._judge(changes)
            verdict = self._judged[1]
            if isinstance(verdict, LoadError):
                self._forced = False
                return Freshness(self.revision, problem=str(verdict))
            if self._is_busy():
                return Freshness(self.revision, waiting=True)
            self.project, self.sources = verdict, Sources(verdict)
            self._forced, self._judged = False, None
            self.revision += 1
            self._restart()
            return Freshness(self.revision)

    def _judge(self, changes: dict[str, Stamp]) -> Project | LoadError:
        try:
            if not self._forced:
                check_syntax(interpreter(self.project), changes, self.project.manifest.root)
            return replace(open_project(self.project.file), python=self.project.python)
        except LoadError as error:
            return error
