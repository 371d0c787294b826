import shlex
import socket
import sys

import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.cli.support import GRAPHSTEP, free_port, get, graphstep, serving
from tests.projects.support import is_gone, one_file_project, until, write

# What someone might have set up for Streamlit apps of their own.
THEIR_SETTINGS = """
[server]
baseUrlPath = "theirs"
enableCORS = false
"""
# Notes, and refuses, each attempt of the app or its worker to reach another machine.
WATCHMAN = """
import os, sys

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1]
        is_file = event == "socket.connect" and not isinstance(host, tuple)
        if not is_file and "127.0.0.1" not in str(host):
            with open(os.path.join(os.path.dirname(__file__), "outside"), "a") as file:
                print(host, file=file)
            raise OSError("no network")

sys.addaudithook(watch)
open(os.path.join(os.path.dirname(__file__), "watching"), "w").close()
"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = one_file_project(tmp_path_factory.mktemp("app"), "graph = giving(1)", "graph")
    write(
        folder,
        {
            ".streamlit/config.toml": THEIR_SETTINGS,
            "app.py": "raise SystemExit('the user\\'s own app')",
            "watch/sitecustomize.py": WATCHMAN,
            "browser.py": "import sys; open('opened', 'w').write(sys.argv[1])",
        },
    )
    port = free_port()
    with serving(
        [sys.executable, "-m", "graphstep", ".", "--port", port],
        port,
        folder,
        HOME=str(folder),
        PYTHONPATH=str(folder / "watch"),
        BROWSER=f"{shlex.quote(sys.executable)} browser.py %s",
        STREAMLIT_SERVER_ADDRESS="127.0.0.2",
        STREAMLIT_SERVER_ALLOWED_HOSTS="*",
    ) as process:
        yield psutil.Process(process.pid), port, folder


def handshake(port, host, origin):
    with socket.create_connection(("127.0.0.1", port)) as line:
        url = f"ws://{host}:{port}/_stcore/stream"
        with connect(url, sock=line, origin=f"http://{origin}:{port}", subprotocols=["streamlit"]):
            return True


def test_it_prints_and_opens_its_address(app):
    _, port, folder = app
    url = f"http://127.0.0.1:{port}"
    until(lambda: (folder / "opened").exists() and (folder / "opened").read_text() == url)
    assert (folder / "log").read_text().splitlines()[0] == f"graphstep is at {url}"


def test_it_listens_on_loopback_only(app):
    process, port, _ = app
    family = [process, *process.children()]
    sockets = [
        each
        for member in family
        if not is_gone(member.pid)
        for each in member.net_connections("inet")
    ]
    assert [tuple(each.laddr) for each in sockets if each.status == "LISTEN"] == [
        ("127.0.0.1", port)
    ]


def test_a_foreign_host_is_refused(app):
    _, port, _ = app
    assert get(port, Host=f"localhost:{port}") == 200
    assert get(port, Host=f"other.invalid:{port}") == 400
    assert handshake(port, "localhost", "localhost")
    with pytest.raises(InvalidStatus):
        handshake(port, "other.invalid", "other.invalid")


def test_a_foreign_origin_is_refused_with_no_request_to_the_outside(app):
    _, port, folder = app
    with pytest.raises(InvalidStatus):
        handshake(port, "localhost", "other.invalid")
    assert {file.name for file in (folder / "watch").iterdir()} & {"watching", "outside"} == {
        "watching"
    }


def test_a_taken_port_gets_a_plain_message(app):
    _, port, _ = app
    result = graphstep("--port", port, "--no-browser")
    assert result.returncode == 2
    assert result.stderr.startswith(f"Error: Port {port} is not available")


def test_a_damaged_database_gets_a_plain_message_and_is_left_alone(tmp_path):
    write(tmp_path, {"db": "not a database " * 100})
    result = graphstep("--db", tmp_path / "db", "--port", 0, "--no-browser")
    assert (result.returncode, "is damaged" in result.stderr) == (2, True)
    assert "Traceback" not in result.stderr
    assert (tmp_path / "db").read_text() == "not a database " * 100


def test_the_worker_starts_before_any_visit_and_ends_with_the_app(tmp_path):
    port = free_port()
    with serving([*GRAPHSTEP, "--port", port, "--no-browser"], port, tmp_path) as process:
        worker = psutil.Process(process.pid).children()[0]
    until(lambda: is_gone(worker.pid), seconds=5)
    assert "Traceback" not in (tmp_path / "log").read_text()
