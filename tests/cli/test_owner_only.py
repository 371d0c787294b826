"""The app is open to the account that started it, and to whoever has the token that it prints."""

import http.client
import os
import re
import shlex
import socket
import sys
from contextlib import closing

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from graphstep.server import connections
from tests.cli.support import GRAPHSTEP, free_port, get, serving, started
from tests.projects.support import until, write

NOBODY = 65534
ROUTES = [
    ("GET", "/"),
    ("GET", "/runs"),
    ("GET", "/_stcore/health"),
    ("GET", "/_stcore/host-config"),
    ("GET", "/_stcore/metrics"),
    ("GET", "/favicon.png"),
    ("GET", "/media/any"),
    ("PUT", "/_stcore/upload_file/a/b"),
    ("POST", "/workbench/stage"),
    ("POST", "/reload"),
]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another account")


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("app"), free_port()
    with serving([*GRAPHSTEP, "--port", port, "--no-browser"], port, folder):
        yield port, folder / "log"


def line_to(port, uid=None):
    """A connection that belongs to an account, by default our own."""
    own = os.geteuid()
    os.seteuid(own if uid is None else uid)
    try:
        line = socket.socket()
    finally:
        os.seteuid(own)
    line.connect(("127.0.0.1", port))
    return line


def ask(port, path="/", method="GET", uid=None, headers=None):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.sock = line_to(port, uid)
        connection.request(method, path, headers=headers or {})
        return connection.getresponse()


def opens_websocket(port, uid=None, headers=None):
    url, options = f"ws://127.0.0.1:{port}/_stcore/stream", {"subprotocols": ["streamlit"]}
    try:
        with (
            line_to(port, uid) as line,
            connect(url, sock=line, additional_headers=headers, **options),
        ):
            return True
    except InvalidStatus:
        return False


def test_the_owner_needs_no_token(app):
    port, log = app
    assert (ask(port).status, opens_websocket(port)) == (200, True)
    assert log.read_text().splitlines()[0] == f"graphstep is at http://127.0.0.1:{port}"


@needs_root
def test_another_account_is_refused_on_every_route(app):
    port, _ = app
    assert {ask(port, path, method, NOBODY).status for method, path in ROUTES} == {403}
    assert not opens_websocket(port, NOBODY)


def test_a_forwarded_address_is_not_taken_for_the_owners(app):
    port, _ = app
    with line_to(port) as owners:
        claim = {"X-Forwarded-For": "{}:{}".format(*owners.getsockname())}
        assert {ask(port, path, method, headers=claim).status for method, path in ROUTES} == {403}
        assert not opens_websocket(port, headers=claim)


def test_the_printed_token_admits_a_browser_whose_account_is_unknown(app):
    port, log = app
    unknown = {"X-Forwarded-For": "127.0.0.1", "Accept": "text/html"}
    assert ask(port, "/?token=%C3%A9", headers=unknown).status == 403
    assert ask(port, headers=unknown).status == 403
    (token,) = re.findall(r"\?token=(\w+)", log.read_text())
    admitted = ask(port, f"/debugger?graph=loop&token={token}", headers=unknown)
    assert (admitted.status, admitted.headers["Location"]) == (303, "/debugger?graph=loop")
    known = unknown | {"Cookie": admitted.headers["Set-Cookie"].partition(";")[0]}
    assert (ask(port, headers=known).status, opens_websocket(port, headers=known)) == (200, True)
    assert ask(port, headers=known | {"Cookie": known["Cookie"][:-1]}).status == 403


@pytest.mark.parametrize("kernel_answers", [True, False])
def test_only_an_open_connection_has_an_owner(monkeypatch, kernel_answers):
    monkeypatch.setattr(connections, "_kernel_answers", lambda: kernel_answers)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        with socket.create_connection(address) as client:
            clients = client.getsockname()
            assert connections.is_own_connection(clients, address)
        assert not connections.is_own_connection(clients, address)
        assert not connections.is_own_connection(address, ("127.0.0.1", 1))


def test_the_teachers_link_is_on_no_command_line(tmp_path):
    write(tmp_path, {"browser.py": "import sys; open('opened', 'w').write(sys.argv[1])"})
    port, opened = free_port(), tmp_path / "opened"
    words = [*GRAPHSTEP, "--workshop", "--host", "127.0.0.1", "--port", port]
    variables = os.environ | {"BROWSER": f"{shlex.quote(sys.executable)} browser.py %s"}

    def is_open():
        return opened.exists() and opened.read_text()

    with started(words, tmp_path / "log", is_open, cwd=tmp_path, env=variables):
        stand_in = int(re.fullmatch(r"http://127.0.0.1:(\d+)", opened.read_text())[1])
        assert ask(stand_in).headers["Location"] in (tmp_path / "log").read_text().split()
        until(lambda: get(stand_in) is None)
