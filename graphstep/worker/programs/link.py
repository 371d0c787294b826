"""A watched program's connection to the app. Losing it releases the program."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

from graphstep.worker.programs import meeting
from graphstep.worker.programs.meeting import App, Greeting, VersionMismatch
from graphstep.worker.services import Call
from graphstep.worker.transport import Responder

_RETRY_SECONDS = 1.0
_GREETING_SECONDS = 2.0


def say(text: str) -> None:
    """Tell the program's user something, on its stderr if it has one."""
    with suppress(Exception):
        sys.stderr.write(f"graphstep: {text}\n")
        sys.stderr.flush()


class Link:
    """Keeps one process attached, on a thread of its own, whenever an app is there.

    `answer` carries out the app's calls, and `on_loss` is called when the app has gone.
    """

    def __init__(
        self,
        db: str | Path,
        greeting: Greeting,
        answer: Callable[[Call], object],
        on_loss: Callable[[], None],
    ) -> None:
        self.app: App | None = None
        """The app that it is attached to, if any."""
        self._db = db
        self._greeting = greeting
        self._answer = answer
        self._on_loss = on_loss
        self._pid = os.getpid()
        self._line: Connection | None = None
        self._responder: Responder | None = None
        self._is_settled = threading.Event()
        self._is_closed = threading.Event()
        self._said = ""

    def open(self) -> None:
        """Begin, and wait briefly until the app has said where to pause, or there is none."""
        _in_thread(self._keep)
        self._is_settled.wait(_GREETING_SECONDS)

    def close(self) -> None:
        if os.getpid() != self._pid:
            # A forked process must not keep its parent's line from dropping.
            if self._line:
                self._line.close()
            return
        self._is_closed.set()
        if responder := self._responder:
            _in_thread(lambda: responder.tell(meeting.LEAVING))

    def _keep(self) -> None:
        while not self._is_closed.is_set():
            try:
                if found := meeting.connect(self._db, self._greeting):
                    self._serve(*found)
            except VersionMismatch as mismatch:
                self._say_once(str(mismatch))
            except Exception as error:
                self._say_once(f"this program cannot reach the app, and is only recorded: {error}")
            # Only the app that it was started with may make it wait unasked.
            self._greeting = replace(self._greeting, pause=False, breakpoints=())
            self._is_settled.set()
            self._is_closed.wait(_RETRY_SECONDS)

    def _serve(self, app: App, line: Connection) -> None:
        is_over = threading.Event()

        def answer(call: Call) -> object:
            try:
                return self._answer(call)
            finally:
                self._is_settled.set()
                if is_over.is_set():  # A late call must not leave a pause behind.
                    self._on_loss()

        with line:
            self.app, self._line = app, line
            self._responder = Responder(line, answer, _in_thread)
            try:
                if not self._is_closed.is_set():
                    self._responder.serve()
            finally:
                is_over.set()
                self.app = self._line = self._responder = None
                self._on_loss()
        if not self._is_closed.is_set():
            self._say_once("the app has gone. This program runs on, and is still recorded.")

    def _say_once(self, text: str) -> None:
        if text != self._said:
            self._said = text
            say(text)


def _in_thread(work: Callable[[], object]) -> None:
    """A pool's threads would be waited for as the program exits."""

    def run() -> None:
        if hasattr(signal, "pthread_sigmask"):
            # A program may have asked to die of writing to a closed line, but not to ours.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
        work()

    with suppress(RuntimeError):  # Python is shutting down.
        threading.Thread(target=run, name="graphstep-link", daemon=True).start()
