"""Running the command, and the app that it serves, as real processes."""

import http.client
import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.projects.support import until

CHECKOUT = Path(__file__).parents[2]
GRAPHSTEP = [str(Path(sys.executable).with_name("graphstep"))]


def graphstep(*arguments, command=GRAPHSTEP, **options):
    words = [*command, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, encoding="utf-8", check=False, **options)


def document(*arguments, status=0, **options):
    """The one JSON document that a command prints."""
    result = graphstep(*arguments, "--json", **options)
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as trial:
        return trial.getsockname()[1]


def get(port, path="/", **headers):
    """The status of a request to the app, or None if nothing listens."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status
    except ConnectionError:
        return None
    finally:
        connection.close()


@contextmanager
def started(words, log, is_ready, **options):
    """A server's process, once it is ready. What it prints goes to `log`."""
    with log.open("w") as file:
        process = subprocess.Popen(list(map(str, words)), stdout=file, stderr=file, **options)
    try:
        until(lambda: process.poll() is not None or is_ready())
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        process.terminate()
        process.wait(30)


def serving(words, port, cwd, **variables):
    """The app's process, once it answers. What it prints goes to `cwd/log`."""

    def answers():
        return get(port, "/_stcore/health") == 200

    return started(words, cwd / "log", answers, cwd=cwd, env=os.environ | variables)
