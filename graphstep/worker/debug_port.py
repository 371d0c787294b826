"""Letting an IDE attach to a project's worker through debugpy, on this machine only."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import threading
import time
from importlib import import_module

from graphstep.errors import InputError
from graphstep.project.interpreter import check_interpreter, interpreter, variables_for
from graphstep.project.project import Project

HOST = "127.0.0.1"

_VARIABLE = "GRAPHSTEP_DEBUG_PORT"
_RETRY_SECONDS = 0.1
_HAS_DEBUGPY = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('debugpy'))"


def open_debug_port(project: Project, port: int) -> str:
    """In the app: have each worker of this project listen. Returns a sentence for the user."""
    python = interpreter(project)
    check_interpreter(python)
    if subprocess.run([python, "-c", _HAS_DEBUGPY], env=variables_for(python)).returncode:
        package = '"graphstep[debug]"' if python == sys.executable else "debugpy"
        raise InputError(
            f"--debug-port needs debugpy in the project's Python, {python}."
            f" Install it there with: pip install {package}"
        )
    if problem := _problem_with(port):
        raise InputError(
            f"Port {port} is not available ({problem}). Choose another with --debug-port."
        )
    os.environ[_VARIABLE] = json.dumps({str(project.file): port})
    return f"An IDE can attach to {HOST}:{port}, through debugpy."


def _problem_with(port: int) -> str:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        return os.strerror(error.errno or 0)
    return ""


def listen_for_ide(project_file: str) -> None:
    """In a worker, before the project is imported: listen, if the app was asked to have it."""
    if port := json.loads(os.environ.pop(_VARIABLE, "{}")).get(project_file):
        os.environ.setdefault("PYDEVD_DISABLE_FILE_VALIDATION", "1")  # It would warn of nothing.
        threading.Thread(target=_listen, args=(port,), name="graphstep-ide", daemon=True).start()
        spare_this_thread()


def _listen(port: int) -> None:
    # After a reload, the worker before this one keeps the port until it has ended.
    while _problem_with(port):
        time.sleep(_RETRY_SECONDS)
    debugpy = import_module("debugpy")
    debugpy.configure(subProcess=False)
    debugpy.listen((HOST, port))


def spare_this_thread() -> None:
    """An IDE's pause stops every thread but these, which go on answering the page."""
    vars(threading.current_thread())["pydev_do_not_trace"] = True
