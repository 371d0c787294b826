"""The door, on the real server: here behind a proxy's name, and under a sub-path."""

import re
import socket
import tomllib
from contextlib import closing

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from graphstep.cli.commands.open import command
from graphstep.common import sharing
from graphstep.errors import InputError
from graphstep.features.workshop import settings
from graphstep.features.workshop.door import MOST_GUESSES, NEW_CODE, Door, asking
from graphstep.features.workshop.keys import Keys, stored_keys
from graphstep.features.workshop.opening import Plan
from graphstep.features.workshop.visitors import HEADER, TEACHER, Visitor
from graphstep.project.bundle import APP_FOLDER
from graphstep.storage.database import Database
from tests.workshop.support import PROJECT, Workshop

NAME, BASE = "school.example", "/class/7"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    options = (PROJECT, "--url", f"http://{NAME}{BASE}/", "--limit", "upload_mb=1")
    with Workshop(*options, folder=tmp_path_factory.mktemp("door")) as server:
        yield server


def outsider(server, **headers):
    """As a proxy passes a browser on: to this machine, with the name that the browser used."""
    return server.stranger(headers={"Host": NAME, **headers})


def ticket(server, **query):
    with outsider(server) as client:
        return client.get(f"{BASE}/", params=query).headers["set-cookie"].partition(";")[0]


def opens_websocket(server, host=NAME, **headers):
    with socket.create_connection(("127.0.0.1", server.port)) as line:
        try:
            url = f"ws://{host}{BASE}/_stcore/stream"
            with connect(url, sock=line, subprotocols=["streamlit"], additional_headers=headers):
                return True
        except InvalidStatus:
            return False


def test_it_prints_the_link_its_qr_code_and_the_teachers_own(server):
    assert f"http://{NAME}{BASE}/?code={server.code}" in server.printed
    assert re.fullmatch(r"\w{4}-\w{4}", server.code)
    assert "█ ▄▄▄▄▄ █" in server.printed
    assert len(server.teachers_key) == 32


def test_without_the_code_nobody_gets_anything(server):
    cookie = ticket(server, code=server.code)
    forged = cookie.partition("=")[0] + "=" + Keys().ticket(TEACHER)
    promoted = re.sub(r"=\w+", "=teacher", cookie, count=1)
    with outsider(server, Cookie=cookie) as inside:
        script = re.search(r'src="\./(static/[^"]+)"', inside.get(f"{BASE}/").text)[1]
        for method, path, status in (
            ("GET", "", 200),
            ("GET", "debugger", 200),
            ("GET", script, 200),
            ("GET", "_stcore/health", 200),
            ("GET", "_stcore/host-config", 200),
            ("GET", "media/unknown.bin", 404),
            ("POST", "workbench/stage", 404),
            ("POST", "reload", 200),
            ("PUT", "_stcore/upload_file/session/file", 403),
        ):
            reply = inside.request(method, f"{BASE}/{path}", content=b"{}")
            assert (reply.status_code, "Join the workshop" in reply.text) == (status, False), path
            for headers in ({}, {"Cookie": forged}, {"Cookie": promoted}, {HEADER: "teacher"}):
                with outsider(server, **headers) as client:
                    reply = client.request(method, f"{BASE}/{path}", content=b"{}")
                assert (reply.status_code, "Join the workshop" in reply.text) == (403, True), path
    assert opens_websocket(server, Cookie=cookie)
    assert not opens_websocket(server)
    assert not opens_websocket(server, Cookie=forged)


def test_a_code_is_swapped_for_a_cookie_and_leaves_the_address(server):
    with outsider(server) as client:
        typed = f" {server.code.lower().replace('-', ' ')} "
        reply = client.get(f"{BASE}/debugger", params={"graph": "a b", "code": typed})
        assert (reply.status_code, reply.headers["location"]) == (303, f"{BASE}/debugger?graph=a+b")
        assert re.search(f"HttpOnly.*Path={BASE};.*SameSite=lax", reply.headers["set-cookie"])
        reply = client.get(f"{BASE}/", params={"teacher": server.teachers_key})
        assert reply.headers["location"] == f"{BASE}/"
        assert "=teacher." in reply.headers["set-cookie"]
    cookie = ticket(server, code=server.code)
    assert cookie != ticket(server, code=server.code)
    with outsider(server, Cookie=cookie) as client:
        assert cookie in client.get(f"{BASE}/?code={server.code}").headers["set-cookie"]
        assert client.get(f"{BASE}/?teacher={server.code}").status_code == 403


def test_guessing_is_limited_for_that_address_alone(server):
    cookie, address = ticket(server, code=server.code), {"X-Forwarded-For": "127.0.0.77"}
    with outsider(server, **address) as guesser:
        wrong = [guesser.get(f"{BASE}/?code=é{n}").status_code for n in range(MOST_GUESSES)]
        assert wrong == [403] * MOST_GUESSES
        assert guesser.get(f"{BASE}/?code={server.code}").status_code == 429
        assert guesser.get(f"{BASE}/?teacher={server.teachers_key}").status_code == 429
    with outsider(server, Cookie=cookie, **address) as neighbour:
        assert neighbour.get(f"{BASE}/").status_code == 200
    assert ticket(server, code=server.code)


def test_other_hosts_other_sites_and_large_bodies_are_refused_with_a_ticket_too(server):
    cookie = ticket(server, code=server.code)
    with outsider(server, Cookie=cookie) as client:
        for headers, status in (
            ({"Origin": f"https://{NAME}"}, 200),
            ({"Origin": "https://other.example"}, 403),
            ({"Host": "other.example"}, 400),
        ):
            assert client.post(f"{BASE}/reload", headers=headers).status_code == status
        assert client.post(f"{BASE}/reload", content=bytes(2_000_001)).status_code == 413
    assert opens_websocket(server, Cookie=cookie, Origin=f"https://{NAME}")
    assert not opens_websocket(server, Cookie=cookie, Origin="https://other.example")
    assert not opens_websocket(server, "other.example", Cookie=cookie)


def test_only_a_workshop_listens_on_every_interface(tmp_path, monkeypatch):
    """Read from the settings: no test opens anything to the network."""
    usual = tomllib.loads((APP_FOLDER / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    assert usual["server"]["address"] == "127.0.0.1"
    monkeypatch.setenv(sharing.VARIABLE, "")
    with closing(Database(tmp_path / "runs.sqlite")) as database:
        options = Plan().open(8501, database).server_options
    assert ("server.address", "0.0.0.0") in options
    hosts = [value for name, value in options if name == "server.allowedHosts"]
    assert "*" not in hosts
    assert settings.workshop().url in [f"http://{host}:8501" for host in hosts]


def test_the_codes_stay_until_new_ones_are_asked_for(tmp_path):
    with closing(Database(tmp_path / "runs.sqlite")) as database:
        first = stored_keys(database)
        assert stored_keys(database).holder(first.ticket(Visitor("a"))) == Visitor("a")
        new = stored_keys(database, renew=True)
        assert stored_keys(database) == new
    assert not new.is_code(first.code)
    assert not new.is_teachers(first.teacher)
    assert new.holder(first.ticket(Visitor("a"))) is None


def test_after_new_codes_a_browser_needs_the_code_and_is_then_who_it_was(tmp_path):
    async def naming(scope, receive, send):
        await PlainTextResponse(asking.get().id)(scope, receive, send)

    def visit(keys, cookies, **query):
        door = Door(naming, settings.Workshop("http://testserver"), keys, lambda why, _: why)
        with closing(TestClient(door, cookies=cookies)) as browser:
            reply = browser.get("/", params=query)
            cookies.update(browser.cookies)
        return reply.status_code, reply.text

    with closing(Database(tmp_path / "runs.sqlite")) as database:
        first, second, third = (stored_keys(database, renew=True) for _ in range(3))
    ann, bob, teacher = {}, {}, {}
    names = [visit(first, who, code=first.code) for who in (ann, bob)]
    assert visit(first, teacher, teacher=first.teacher) == (200, TEACHER.id)

    assert visit(second, ann) == (403, NEW_CODE)
    assert visit(second, ann, code=first.code)[0] == 403
    assert visit(second, ann, code=second.code) == names[0]
    assert [visit(third, who, code=third.code) for who in (ann, bob)] == names
    assert visit(third, teacher, code=third.code) not in [*names, (200, TEACHER.id)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host": "127.0.0.1", "workshop": False}, "Add --workshop"),
        ({"host": "my laptop"}, "IP addresses"),
        ({"url": "school.example/class"}, "--url should look like"),
        ({"limit": ("stepz=3",)}, "no limit called 'stepz'"),
        ({"limit": ("steps=0",)}, "whole number"),
        ({"lend": "env"}, "--lend env needs"),
    ],
)
def test_a_bad_option_is_explained(options, message, monkeypatch):
    for name in ("LLM_MODEL", "OPENAI_MODEL"):
        monkeypatch.delenv(name, raising=False)
    usual = {"project": None, "port": 0, "db": None, "no_browser": True, "workshop": True}
    alone = {"host": "127.0.0.1", "debug_port": None, "for_programs": False}
    with pytest.raises(InputError, match=message):
        command.callback(**usual | alone | options)
