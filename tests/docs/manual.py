"""A way to type the manual's commands, and to hold their output to what it shows."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.cli.support import started


def words(command):
    return shlex.split(command, comments=True)


def variables(**more):
    """As in an activated environment, whose browser is a program that does nothing."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return os.environ | {"PATH": path, "BROWSER": "true"} | more


def typed(line, shown, folder, standing_for=None, **more):
    """Run a command, and check its output, and its status: 0 unless a comment has `exits with`."""
    command = [(standing_for or {}).get(word, word) for word in words(line)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    done = subprocess.run(command, cwd=folder, env=variables(**more), check=False, **pipes)
    status = re.search(r"# exits with (\d+)", line)
    assert done.returncode == (int(status[1]) if status else 0), f"{line}\n{done.stdout}"
    assert_shows(done.stdout, shown)
    return done.stdout


def assert_shows(output, shown):
    """The output has each line, in this order. `...` stands for whatever the manual leaves out."""
    at = 0
    for piece in filter(None, (piece for line in shown for piece in line.split("..."))):
        assert piece in output[at:], f"{piece!r} is not in its place in:\n{output}"
        at = output.index(piece, at) + len(piece)


@contextmanager
def serving(command, folder, log, ready="Ctrl+C", **more):
    """What a command that opens the app has printed, once it serves."""
    options = {"cwd": folder, "env": variables(**more), "start_new_session": True}
    with started(command, log, lambda: ready in log.read_text(), **options):
        yield log.read_text()
