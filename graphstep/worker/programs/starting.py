"""Finding the app that shows a database, or starting one in the background."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO

from graphstep.errors import WorkerError
from graphstep.project.bundle import APP_FOLDER
from graphstep.storage.locks import set_lock
from graphstep.worker.programs import meeting
from graphstep.worker.programs.meeting import App, Greeting

_START_SECONDS = 60
_LOOK_SECONDS = 0.05


@dataclass(frozen=True)
class HeldApp:
    app: App
    line: Connection
    """While this is open, the app does not quit for being idle."""
    process: subprocess.Popen[bytes] | None = None
    """The app's process, if it was started just now."""

    def let_go(self) -> None:
        """Leave the app to itself. It quits once it has been idle for a while."""
        self.line.close()
        if self.process:
            threading.Thread(target=self.process.wait, daemon=True).start()


def find_or_start(
    db: str | Path, version: str, options: list[str], errors: IO[bytes] | None = None
) -> HeldApp | None:
    """The running app, else a new one, else None if the full graphstep is not installed.

    A new app gets `options`, and writes its errors to `errors` or to this process's stderr.
    Raises `WorkerError` if it does not start, and `VersionMismatch`.
    """
    greeting = Greeting(version)
    if found := meeting.connect(db, greeting):
        return HeldApp(*found)
    if (command := _app_command()) is None:
        return None
    with _turn_to_start():
        if found := meeting.connect(db, greeting):
            return HeldApp(*found)
        # The database goes in a variable, since a URL's password must not be on a command line.
        process = subprocess.Popen(
            [*command, "open", "--for-programs", *options],
            env=os.environ | {"GRAPHSTEP_DB": str(db), "GRAPHSTEP_PROJECT": ""},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
        try:
            return HeldApp(*_await_app(process, db, greeting), process)
        except BaseException:
            process.terminate()
            process.wait()
            raise


def _app_command() -> list[str] | None:
    """This installation if it has the app, and else one that is on the PATH, as pipx puts it."""
    if (APP_FOLDER / "app.py").is_file() and find_spec("streamlit") and meeting.is_installed():
        return [sys.executable, "-P", "-m", "graphstep"]
    found = shutil.which("graphstep")
    return [found] if found else None


@contextmanager
def _turn_to_start() -> Iterator[None]:
    """Processes that come at the same time, such as a server's workers, share one app."""
    folder, deadline = meeting.made_folder(), time.monotonic() + _START_SECONDS
    while not set_lock(folder, "starting", on=True) and time.monotonic() < deadline:
        time.sleep(_LOOK_SECONDS)
    try:
        yield
    finally:
        set_lock(folder, "starting", on=False)


def _await_app(
    process: subprocess.Popen[bytes], db: str | Path, greeting: Greeting
) -> tuple[App, Connection]:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None:
        if found := meeting.connect(db, greeting):
            return found
        if time.monotonic() > deadline:
            raise WorkerError(f"The app did not start in {_START_SECONDS} seconds.")
        time.sleep(_LOOK_SECONDS)
    raise WorkerError(f"The app could not start: it ended with the status {process.returncode}.")
