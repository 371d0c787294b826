"""One worker process, seen from the app: starting it, supervising it and ending it."""

from __future__ import annotations

import json
import os
import re
import secrets
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import AuthenticationError, connection
from pathlib import Path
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
from graphstep.worker.transport import Caller

_FRAME = re.compile(r'File "(.+)", line (\d+) in (\S+)')
_QUIT_SECONDS = 1.5


class WorkerProcess(Caller):
    """A worker that the app starts, in the background.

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
        super().__init__(lambda imported: sources.add(*imported))
        self.cause = ""
        """How it ended, such as `exit code 3`."""
        self.last_words = ""
        """Where its code was as it crashed, as a traceback."""
        self.refusal: LoadError | None = None
        """Why the project's Python cannot run a worker."""
        self._python = interpreter(project)
        self._root = project.manifest.root
        self._settings = {"project": str(project.file), "db": str(db), "secrets": inherits}
        self._process: subprocess.Popen[bytes] | None = None
        self._connected = threading.Event()
        _thread(self._supervise, after)

    def dismiss(self) -> None:
        """Ask it to end, and make it end if it does not. Returns when it has gone."""
        # A worker that was never called has nothing to finish, and may still be importing.
        patience = _QUIT_SECONDS if self.ask_to_quit() else 0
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
                self._note_cause(process.wait(), words)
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
            self.note_end()

    def _note_cause(self, status: int, words: Path) -> None:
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
            # Two workers must never drive one run.
            self.converse(line, predecessor.ended if predecessor else None)
        # The line drops as the worker ends: let its own exit status stand.
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=1)
                return
            self._kill()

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
