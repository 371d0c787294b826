"""No secret of a run reaches the database, a download or a log, and the run is none the worse."""

import logging
from dataclasses import dataclass
from typing import Annotated, Any

import pytest
from langchain_core.language_models import FakeListChatModel
from langgraph.channels import UntrackedValue
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send
from pydantic import BaseModel, SecretStr
from typing_extensions import TypedDict

from graphstep import Debugger
from graphstep.analysis.inspector import Inspector
from graphstep.common.secrets import scrubbed_logger
from graphstep.project.run_files.exporting import export_run
from graphstep.project.step_test import step_test
from tests.engine.shapes import chain
from tests.secrets.stored import in_database, in_run_file

KEY = "hush4Lm9Xw2Rt5Vb8"


class State(TypedDict, total=False):
    api_key: Annotated[str, UntrackedValue]
    value: Any
    seen: Any


@pytest.fixture
def db(tmp_path):
    return tmp_path / "runs.sqlite"


def leaks(run, db):
    """The places that hold the key, while the database is open and has its log."""
    inspector = Inspector(run)
    places = {
        "database": in_database(db),
        "run file": in_run_file(export_run(run.reader.resources, run.id)),
        "input": repr(inspector.given()).encode(),
    }
    return [name for name, content in places.items() if b"hush" in content]


def measure(state):
    return {"seen": len(state["api_key"])}


def test_each_spelling_in_a_config_is_withheld_and_comes_back_when_supplied(db):
    given = {
        "db_pass": "hush",
        "access_tokens": {"github": "hush"},
        "auth": ("me", "hush"),
        "mcp_url": f"https://mcp.example/?tavilyApiKey={KEY}",
        "headers": [["Authorization", f"Bearer {KEY}"]],
        "copy": f"the same {KEY} again",
        "text_key": "content",
    }
    seen = []
    graph = chain(("use", lambda state, config: seen.append(config["configurable"])), schema=State)
    with Debugger(graph, db) as debugger:
        run = debugger.start({}, {"configurable": given, "metadata": {"token": "hush"}})
        assert leaks(run, db) == []
    typed = ["hush", '{"github": "hush"}', '["me", "hush"]', given["mcp_url"], f"Bearer {KEY}"]
    with Debugger(graph, db) as debugger:
        run = debugger.open(run.id)
        needed = run.view().secrets_needed
        run.supply_secrets(dict(zip(needed, [*typed, given["copy"], "hush"], strict=True))).resume()
        assert leaks(run, db) == []
    assert {name: seen[0][name] for name in given} == given


class KeyedModel(FakeListChatModel):
    api_key: SecretStr


@pytest.mark.parametrize("source", ["config", "environment", "model", "request", "untracked"])
def test_an_error_and_a_request_never_quote_a_secret(source, db, monkeypatch):
    key = KEY + '"ä'

    def ask(state):
        model = KeyedModel(responses=["ok"], api_key=key if source == "model" else "")
        servers = [{"authorization_token": key}] if source == "request" else []
        model.invoke(f"Log in with {key}", mcp_servers=servers)
        error = PermissionError(f"bad token {key!r}")
        error.token = "hush-another"
        raise error

    monkeypatch.setenv("MAPS_API_KEY", key if source == "environment" else "")
    config = {"configurable": {"headers": {"Authorization": f"Bearer {key}"}}}
    with Debugger(chain(("ask", ask), schema=State), db) as debugger:
        given = {"api_key": key} if source == "untracked" else {}
        run = debugger.start(given, config if source == "config" else None).resume()
        assert run.error.message == "bad token '<secret>'"
        assert Inspector(run).model_call().request[0].text == "Log in with <secret>"
        assert leaks(run, db) == []


def test_a_password_that_is_a_word_spoils_no_request(db):
    def ask(state):
        FakeListChatModel(responses=["ok"]).invoke([("system", "The system has content.")])

    with Debugger(chain(("ask", ask), schema=State), db) as debugger:
        run = debugger.start({}, context={"password": "content", "db_pass": "system"}).resume()
        (message,) = Inspector(run).model_call().request
    assert (message.type, message.text) == ("system", "The <secret> has <secret>.")


class Typed(BaseModel):
    api_key: Annotated[str, UntrackedValue] = ""
    seen: Any = None


class Inner(TypedDict, total=False):
    value: Any


def sending():
    builder = StateGraph(State).add_node(measure)
    send = lambda state: [Send("measure", {"api_key": state["api_key"]})]  # noqa: E731
    return builder.add_conditional_edges(START, send)


UNTRACKED = {
    "an input": lambda: (chain(("use", measure), schema=State), {"api_key": "hush"}),
    "a model": lambda: (
        chain(("use", lambda state: {"seen": len(state.api_key)}), schema=Typed),
        Typed(api_key="hush"),
    ),
    "a command": lambda: (
        chain(("use", measure), schema=State),
        Command(update={"api_key": "hush"}, goto="use"),
    ),
    "a subgraph's input": lambda: (
        chain(("inner", chain(("use", measure), schema=State)), schema=State),
        {"api_key": "hush"},
    ),
    "a key that a subgraph does not take": lambda: (
        chain(("inner", chain(("a", lambda s: {}), schema=Inner)), ("use", measure), schema=State),
        {"api_key": "hush"},
    ),
    "a Send": lambda: (sending(), {"api_key": "hush"}),
}


@pytest.mark.parametrize("way", UNTRACKED)
def test_an_untracked_secret_is_not_stored_and_a_fork_still_has_it(way, db):
    graph, given = UNTRACKED[way]()
    with Debugger(graph, db) as debugger:
        run = debugger.start(given).resume()
        fork = run.fork(run.history()[0].id).resume()
        assert run.values["seen"] == fork.values["seen"] == 4
        assert leaks(fork, db) == []


def test_a_title_has_no_half_of_a_secret(db):
    with Debugger(chain(("a", lambda state: {}), schema=Typed), db) as debugger:
        run = debugger.start({"unknown": [f"{'x' * 58} sk-{KEY}{KEY}"]})
        assert run.view().card.title == f'unknown ["{"x" * 58} <secret>"]'
        assert leaks(run, db) == []


@dataclass
class Login:
    user: str
    password: str


def test_an_exported_test_has_no_secret(db):
    graph = chain(("use", lambda state: {"seen": f"I use {state['api_key']}"}), schema=State)
    value = [Login("ada", "hush-two"), SecretStr("hush-3"), f"sk-{KEY}4", {"key": "a1b2c3d4"}]
    with Debugger(graph, db) as debugger:
        run = debugger.start({"api_key": KEY, "value": value}).resume()
        test = step_test(Inspector(run), run.reader.history.steps[0].seq, {"graph": "g"}).content
    assert b"hush" not in test and b"a1b2c3d4" in test and b'"I use <secret>"' in test
    compile(test, "test.py", "exec")


def test_the_log_has_no_secret_of_an_open_run(db, caplog):
    with Debugger(chain(("a", lambda state: {}), schema=State), db) as debugger:
        debugger.start({}, context={"token": KEY})
        scrubbed_logger("graphstep.test").error("Saw %s", KEY, exc_info=ValueError(KEY))
    assert caplog.record_tuples == [
        ("graphstep.test", logging.ERROR, "Saw <secret>\nValueError: <secret>")
    ]
