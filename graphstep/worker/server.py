"""The worker process that the app starts. It answers calls, and never outlives the app."""

from __future__ import annotations

import ctypes
import faulthandler
import json
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import connection
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TextIO

from graphstep.common.collector import freeze_gc
from graphstep.project.environment import apply_env, model_environment
from graphstep.project.libraries import require_driver, require_langgraph
from graphstep.project.project import open_project
from graphstep.project.sources import report_imports
from graphstep.worker.debug_port import listen_for_ide, spare_this_thread
from graphstep.worker.transport import Line, Responder

if TYPE_CHECKING:
    from graphstep.worker.host import Host

_MAX_CALLS = 512
_LAST_CALLS_SECONDS = 1.0
_PR_SET_PDEATHSIG = 1

_exit = os._exit


def main() -> NoReturn:
    settings = json.loads(sys.stdin.buffer.read())
    _leave_last_words(Path(settings["last_words"]).open("w", encoding="utf-8"))  # noqa: SIM115
    try:
        _die_with_parent()
        line = connection.Client(settings["address"], authkey=bytes.fromhex(settings["key"]))
    except (OSError, EOFError):
        _exit(1)  # the app has gone already
    sys.breakpointhook = _ignore_breakpoint
    listen_for_ide(settings["project"])
    _Server(line, settings).serve()


def _ignore_breakpoint(*_arguments: object, **_options: object) -> None:
    """Python's own debugger would find no terminal here, and raise `BdbQuit`."""
    print("graphstep ignores a breakpoint() that is outside a run's tasks.", file=sys.stderr)


def _leave_last_words(file: TextIO) -> None:
    """Write down where the code was, if it takes the process down."""
    faulthandler.enable(file, all_threads=False)
    pid = os.getpid()

    def exit_at_once(status: int) -> NoReturn:
        if os.getpid() == pid:
            faulthandler.dump_traceback(file, all_threads=False)
        _exit(status)

    os._exit = exit_at_once


def _die_with_parent() -> None:
    # Everywhere, the worker ends when its line drops. That takes Python's interpreter lock,
    # which a node may keep for ever; Linux can end it regardless.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


class _Server:
    def __init__(self, line: Line, settings: dict[str, Any]) -> None:
        self._calls = ThreadPoolExecutor(_MAX_CALLS, "graphstep-call", spare_this_thread)
        self._responder = Responder(
            line, lambda call: self._open().answer(call), self._calls.submit
        )
        self._settings = settings
        # Before the project changes the variables and the working directory.
        self._environment = model_environment(settings["project"])
        self._opening = threading.Lock()
        self._host: Host | None = None

    def serve(self) -> NoReturn:
        # Importing LangGraph takes a while, so it begins before anyone asks.
        report_imports(lambda *read: self._responder.tell(read))
        self._calls.submit(self._open)
        self._responder.serve()
        closing = threading.Thread(target=self._close, daemon=True)
        closing.start()
        closing.join(_LAST_CALLS_SECONDS)
        # A normal exit would wait for the threads of nodes that never return.
        _exit(0)

    def _open(self) -> Host:
        """Build the host, once. If that fails, each call reports why, and the next tries again."""
        with self._opening:
            if self._host is None:
                project = open_project(self._settings["project"])
                with freeze_gc():
                    require_langgraph()
                    # LangGraph reads some of its variables as it is imported.
                    apply_env(project.manifest)
                    require_driver(self._settings["db"])
                    from graphstep.project.opener import Opener
                    from graphstep.project.output import capture_output
                    from graphstep.worker.host import Host
                    from graphstep.worker.progress import hear_tokens

                opener = Opener(project, self._settings["db"], self._environment)
                if secrets := self._settings["secrets"]:
                    opener.inherit(secrets)
                capture_output()
                hear_tokens()
                self._host = Host(opener)
            return self._host

    def _close(self) -> None:
        if self._host:
            self._host.pause_all()
            self._calls.shutdown()
            self._host.close()
