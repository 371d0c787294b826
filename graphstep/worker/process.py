"""One worker process, seen from the app: starting it, calling it and ending it."""

from __future__ import annotations

import itertools
import json
import os
import pickle
import re
import secrets
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing import AuthenticationError, connection
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

from graphstep.errors import LoadError
from graphstep.project.interpreter import (
    BOOT,
    boot_command,
    check_interpreter,
    interpreter,
    variables_for,
)
from graphstep.project.project import Project
from graphstep.project.sources import Sources, is_users, place_in
from graphstep.views import Json
from graphstep.worker.wire import IMPORTED, QUIT, portable

_FRAME = re.compile(r'File "(.+)", line (\d+) in (\S+)')
_QUIT_SECONDS = 1.5


class Ended(Exception):
    """The worker ended before it replied. If not `sent`, it never saw the request."""

    def __init__(self, *, sent: bool) -> None:
        self.sent = sent


class WorkerProcess:
    """Starts in the background. Requests made meanwhile wait for it, in order.

    The app listens only until the worker has connected, so afterwards there is nothing
    for anyone else to connect to.
    """

    def __init__(
        self,
        project: Project,
        db: str | Path,
        sources: Sources,
        *,
        after: WorkerProcess | None = None,
        inherits: Json = None,
    ) -> None:
        self.ended = threading.Event()
        self.dismissed = False
        """Whether it was asked to end, and so has not crashed."""
        self.has_replied = False
        self.cause = ""
        """How it ended, such as `exit code 3`."""
        self.last_words = ""
        """Where its code was as it crashed, as a traceback."""
        self.refusal: LoadError | None = None
        """Why the project's Python cannot run a worker."""
        self._python = interpreter(project)
        self._root = project.manifest.root
        self._sources = sources
        self._settings = {"project": str(project.file), "db": str(db), "secrets": inherits}
        self._process: subprocess.Popen[bytes] | None = None
        self._connected = threading.Event()
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._pending: dict[int, Future[Any]] = {}
        self._outbox: SimpleQueue[tuple[int, bytes] | None] = SimpleQueue()
        self._last_sent = -1
        _thread(self._supervise, after)

    def request(self, method: str, *arguments: object) -> Future[Any]:
        """Send a request without ever blocking. The future may raise `Ended`."""
        future: Future[Any] = Future()
        with self._lock:
            if self.dismissed or self.ended.is_set():
                future.set_exception(Ended(sent=False))
            else:
                number = next(self._numbers)
                message = pickle.dumps((number, method, arguments))
                self._pending[number] = future
                self._outbox.put((number, message))
        return future

    def dismiss(self) -> None:
        """Ask it to end, and make it end if it does not. Returns when it has gone."""
        with self._lock:
            self.dismissed = True
            number = next(self._numbers)
            self._outbox.put((number, pickle.dumps((number, QUIT, ()))))
        # A worker that was never called has nothing to finish, and may still be importing.
        patience = _QUIT_SECONDS if number else 0
        while not self.ended.wait(patience):
            self._kill()
            patience = 0.05

    def _supervise(self, predecessor: WorkerProcess | None) -> None:
        # On Linux the worker dies with the thread that started it, so this one waits for it.
        key = secrets.token_bytes(32)
        try:
            check_interpreter(self._python)
            with (
                connection.Listener(authkey=key) as listener,
                TemporaryDirectory(prefix="graphstep-", ignore_cleanup_errors=True) as folder,
            ):
                address, words = listener.address, Path(folder, "last-words")
                words.touch()
                process = self._spawn(address=address, key=key.hex(), last_words=str(words))
                receiver = _thread(self._receive, listener, predecessor)
                self._note_end(process.wait(), words)
                self._kill()
                if not self._connected.is_set():
                    # `accept` has no time-out; a caller that hangs up makes it return.
                    with suppress(OSError, ValueError):
                        connection.Client(address).close()
                receiver.join(timeout=0.5)
        except LoadError as error:
            self.refusal = error
        except OSError as error:
            self.cause = f"it could not be started: {error}"
        finally:
            self._fail_pending()

    def _note_end(self, status: int, words: Path) -> None:
        self.cause = _describe(status)
        with suppress(OSError):
            self.last_words = words.read_text(encoding="utf-8", errors="replace")
        print(self.last_words, end="", file=sys.stderr)
        for file, line, function in _FRAME.findall(self.last_words):
            if is_users(file) and not Path(file).is_relative_to(BOOT.parent):
                self.cause += f", in `{function}` at {place_in(self._root, file, int(line))}"
                return

    def _spawn(self, **settings: object) -> subprocess.Popen[bytes]:
        # A session of its own keeps Ctrl+C for the app, and lets `_kill` reach its children.
        self._process = subprocess.Popen(
            boot_command(self._python, "graphstep.worker.server"),
            stdin=subprocess.PIPE,
            env=variables_for(self._python),
            start_new_session=True,
        )
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as stdin:
            stdin.write(json.dumps(self._settings | settings).encode())
        return self._process

    def _receive(self, listener: connection.Listener, predecessor: WorkerProcess | None) -> None:
        with suppress(EOFError, OSError, AuthenticationError), listener.accept() as line:
            self._connected.set()
            listener.close()
            _thread(self._send, line, predecessor)
            while True:
                self._settle(*line.recv())
        # The line drops as the worker ends: let its own exit status stand.
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=1)
                return
            self._kill()

    def _send(self, line: Any, predecessor: WorkerProcess | None) -> None:
        if predecessor:
            # Two workers must never drive one run.
            predecessor.ended.wait()
        with suppress(OSError):
            while item := self._outbox.get():
                number, message = item
                with self._lock:
                    if self.ended.is_set():
                        return
                    before, self._last_sent = self._last_sent, number
                try:
                    line.send_bytes(message)
                except OSError:
                    self._last_sent = before
                    raise

    def _settle(self, number: int, payload: bytes) -> None:
        if number == IMPORTED:
            self._sources.add(*pickle.loads(payload))
            return
        self.has_replied = True
        with self._lock:
            future = self._pending.pop(number, None)
        if future is None:
            return
        try:
            outcome = pickle.loads(payload)
        except Exception as error:
            outcome = portable(error)
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)

    def _fail_pending(self) -> None:
        with self._lock:
            self.ended.set()
            pending, self._pending = self._pending, {}
        self._outbox.put(None)
        for number, future in pending.items():
            future.set_exception(Ended(sent=number <= self._last_sent))

    def _kill(self) -> None:
        if self._process is None:
            return
        with suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)


def _thread(target: Any, *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, name="graphstep-client", daemon=True)
    thread.start()
    return thread


def _describe(status: int) -> str:
    if status >= 0:
        return f"exit code {status}"
    return f"signal {-status}, {signal.strsignal(-status)}"
