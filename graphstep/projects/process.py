"""One worker process, seen from the app: starting it, calling it and ending it."""

from __future__ import annotations

import itertools
import json
import os
import pickle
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
from typing import Any

from graphstep.projects.wire import QUIT, portable

_BOOT = Path(__file__).with_name("boot.py")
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

    def __init__(self, project: Path, db: Path, *, after: WorkerProcess | None = None) -> None:
        self.ended = threading.Event()
        self.dismissed = False
        """Whether it was asked to end, and so has not crashed."""
        self.has_replied = False
        self.cause = ""
        """How it ended, such as `exit code 3`."""
        self._settings = {"project": str(project), "db": str(db)}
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
            with connection.Listener(authkey=key) as listener:
                address = listener.address
                process = self._spawn(address, key)
                receiver = _thread(self._receive, listener, predecessor)
                self.cause = _describe(process.wait())
                self._kill()
                if not self._connected.is_set():
                    # `accept` has no time-out; a caller that hangs up makes it return.
                    with suppress(OSError, ValueError):
                        connection.Client(address).close()
                receiver.join(timeout=0.5)
        except OSError as error:
            self.cause = f"it could not be started: {error}"
        finally:
            self._fail_pending()

    def _spawn(self, address: object, key: bytes) -> subprocess.Popen[bytes]:
        # A session of its own keeps Ctrl+C for the app, and lets `_kill` reach its children.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", str(_BOOT)], stdin=subprocess.PIPE, start_new_session=True
        )
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as stdin:
            stdin.write(
                json.dumps({**self._settings, "address": address, "key": key.hex()}).encode()
            )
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
