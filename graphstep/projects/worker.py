"""The worker process: it answers the app's calls, and never outlives the app."""

from __future__ import annotations

import ctypes
import faulthandler
import json
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import connection
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from graphstep.projects.environment import apply_env
from graphstep.projects.project import open_project
from graphstep.projects.wire import PING, QUIT, portable

if TYPE_CHECKING:
    from graphstep.projects.host import Host

_MAX_CALLS = 512
_LAST_CALLS_SECONDS = 1.0
_PR_SET_PDEATHSIG = 1


def main() -> NoReturn:
    faulthandler.enable()
    settings = json.loads(sys.stdin.buffer.read())
    try:
        _die_with_parent()
        line = connection.Client(settings["address"], authkey=bytes.fromhex(settings["key"]))
    except (OSError, EOFError):
        os._exit(1)  # the app has gone already
    _Server(line, Path(settings["project"]), Path(settings["db"])).serve()


def _die_with_parent() -> None:
    # Everywhere, the worker ends when its line drops. That takes Python's interpreter lock,
    # which a node may keep for ever; Linux can end it regardless.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


class _Server:
    def __init__(self, line: Any, project: Path, db: Path) -> None:
        self._line = line
        self._sending = threading.Lock()
        self._calls = ThreadPoolExecutor(_MAX_CALLS, thread_name_prefix="graphstep-call")
        self._place = (project, db)
        self._opening = threading.Lock()
        self._host: Host | None = None

    def serve(self) -> NoReturn:
        # Importing LangGraph takes a while, so it begins before anyone asks.
        self._calls.submit(self._open)
        with suppress(EOFError, OSError):
            while True:
                number, method, arguments = self._line.recv()
                if method == QUIT:
                    break
                if method == PING:
                    self._reply(number, None)
                else:
                    self._calls.submit(self._answer, number, method, arguments)
        closing = threading.Thread(target=self._close, daemon=True)
        closing.start()
        closing.join(_LAST_CALLS_SECONDS)
        # A normal exit would wait for the threads of nodes that never return.
        os._exit(0)

    def _open(self) -> Host:
        """If this fails, each call reports why, and the next one tries again."""
        with self._opening:
            if self._host is None:
                project = open_project(self._place[0])
                # LangGraph reads some of its variables as it is imported.
                apply_env(project.manifest)
                from graphstep.projects.host import Host

                self._host = Host(project, self._place[1])
            return self._host

    def _answer(self, number: int, method: str, arguments: tuple[object, ...]) -> None:
        try:
            self._reply(number, getattr(self._open(), method)(*arguments))
        except BaseException as error:
            self._reply(number, portable(error))

    def _reply(self, number: int, outcome: object) -> None:
        payload = pickle.dumps(outcome)
        with self._sending, suppress(OSError):
            self._line.send((number, payload))

    def _close(self) -> None:
        if self._host:
            self._host.pause_all()
            self._calls.shutdown()
            self._host.close()
