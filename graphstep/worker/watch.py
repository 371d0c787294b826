"""`graphstep.watch()`: watching a program from one of its own lines."""

from __future__ import annotations

import os
import secrets
import shlex
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from graphstep.common.line_views import breakpoint_on
from graphstep.engine.breakpoints import check_breakpoint
from graphstep.engine.run import Run
from graphstep.errors import RunStateError, WorkerError
from graphstep.project.environment import in_full
from graphstep.storage.database import default_path, is_url
from graphstep.storage.retention import KEPT_RUNS
from graphstep.views import Breakpoint
from graphstep.worker.programs import notebook
from graphstep.worker.programs.link import say
from graphstep.worker.programs.meeting import Greeting, own_version
from graphstep.worker.programs.starting import HeldApp, find_or_start
from graphstep.worker.programs.watching import Watching


def watch(
    db: str | os.PathLike[str] | None = None,
    *,
    pause: bool = False,
    breakpoints: Sequence[Breakpoint | str] = (),
    app: bool = True,
    keep: int = KEPT_RUNS,
) -> Watch:
    """Record every graph that this process invokes from now on, and show it live in the app.

    Use the result in a `with`, or call its `close()`, to stop. With `pause` each invocation waits
    before its first node, and at `breakpoints`, where a text is a node's name. It waits only while
    the app is there. With `app=False` no app is used, and a paused invocation waits for another
    thread to move it. The latest `keep` runs of this folder's programs are kept.
    """
    place = in_full(os.fspath(db) if db else default_path())
    given = [breakpoints] if isinstance(breakpoints, str | Breakpoint) else breakpoints
    points = [
        breakpoint_on(each, pending=True) if isinstance(each, str) else each for each in given
    ]
    for point in points:
        check_breakpoint(point)
    return Watch(place, pause, points, app, keep)


class Watch(Watching):
    """What `watch()` returns. `runs()` lists the recorded runs, and `open(id)` gives a `Run`."""

    def __init__(
        self, db: str | Path, pause: bool, breakpoints: list[Breakpoint], app: bool, keep: int
    ) -> None:
        greeting = Greeting(
            own_version(),
            launch=secrets.token_hex(8),
            pause=pause,
            breakpoints=tuple(map(asdict, breakpoints)),
        )
        by_itself = {} if app else {"pause": pause, "breakpoints": breakpoints}
        self._ending = ExitStack()
        super().__init__(db, greeting, attach=app, keep=keep, **by_itself)
        shell, self._how_to_open = notebook.kernel_shell(), _how_to_open(db)
        if app:
            self._meet_app(db, with_browser=shell is None)
        if shell:
            self._ending.callback(notebook.show_runs(shell, self, self._how_to_open))

    def __repr__(self) -> str:
        return f"<Watch: {self.url or self._how_to_open}>"

    @property
    def url(self) -> str | None:
        """The address of the runs in the app, while this process is attached to one."""
        app = self.link and self.link.app
        return app.link("runs") if app else None

    def workbench(self, run: Run | str | None = None, *, height: int = 720) -> notebook.Workbench:
        """The workbench on a run, by default the latest, for a notebook's cell to show."""
        if self.url is None:
            raise RunStateError(f"The workbench needs the app. {self._how_to_open}")
        self.flush()
        run_id = run.id if isinstance(run, Run) else run or next(reversed(self.turns()), None)
        return notebook.Workbench((run_id and self.link_to(run_id)) or self.url, height)

    def close(self) -> None:
        self._ending.close()
        super().close()

    def _meet_app(self, db: str | Path, *, with_browser: bool) -> None:
        """An app that cannot be had is no error of the program's. One may be started later."""
        held: HeldApp | None = None
        # The app outlives this process, so it must not hold the process's stderr.
        with tempfile.TemporaryFile() as errors:
            try:
                options = [] if with_browser else ["--no-browser"]
                held = find_or_start(db, own_version(), options, errors)
                say(f"runs appear at {held.app.link('runs')}" if held else self._how_to_open)
            except (WorkerError, OSError) as error:
                errors.seek(0)
                say(f"{error} {errors.read().decode(errors='replace')}".strip())
        self.attach()
        if held:
            held.let_go()


def _how_to_open(db: str | Path) -> str:
    place = "with the same --db" if is_url(db) else f"--db {shlex.quote(str(db))}"
    command = f"`graphstep` {place}" if is_url(db) else f"`graphstep {place}`"
    return f"To see the runs, install the full graphstep in any environment, and run {command}."
