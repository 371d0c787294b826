"""A secret in the state is in no stored object or text, and forks have it all the same."""

from collections import Counter
from dataclasses import dataclass

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import ToolMessage
from langgraph.config import get_store
from langgraph.types import interrupt
from pydantic import BaseModel, PrivateAttr, SecretStr

from graphstep import Debugger
from graphstep.project.run_files.exporting import export_run
from tests.engine.shapes import chain
from tests.secrets.stored import in_database, in_run_file
from tests.secrets.test_leaks import KEY, State


@dataclass
class Connection:
    url: str


class Client:
    def __init__(self, **settings):
        vars(self).update(settings)

    def __repr__(self):
        return f"Client({vars(self)})"


class Pickled(Client):
    def __reduce__(self):
        return Pickled, (), vars(self)


class Account(BaseModel):
    _token: str = PrivateAttr(KEY)

    def __repr__(self):
        return f"Account({self._token})"


UNKNOWN = {
    "a SecretStr": lambda: [SecretStr(KEY)],
    "a client": lambda: Client(api_key=KEY),
    "its headers": lambda: Client(headers={"Authorization": f"Bearer {KEY}"}),
    "headers in pairs": lambda: Client(headers=[("x-api-key", KEY)]),
    "arguments": lambda: Client(args=["serve", f"--token={KEY}"]),
    "a URL": lambda: Connection(f"postgres://me:{KEY}@host/db"),
    "a private field": Account,
    "a pickle": lambda: Pickled(auth=("me", KEY)),
    "an artifact": lambda: ToolMessage("", id="1", tool_call_id="1", artifact=Client(password=KEY)),
}
KNOWN = {
    "a copy": lambda: KEY,
    "an error's text": lambda: ToolMessage(f"401: {KEY!r} is wrong", id="1", tool_call_id="1"),
    "a message's data": lambda: ToolMessage("", id="1", tool_call_id="1", artifact={"a": [KEY]}),
    "a long list": lambda: [*map(str, range(100)), KEY],
    "a long text": lambda: ["word " * 5000 + KEY + " word" * 5000],
    "keys and members": lambda: [{KEY: 1}, {KEY}, Counter([KEY]), (KEY, 2)],
    "bytes": KEY.encode,
    "a pickled error": lambda: PermissionError(f"bad {KEY}"),
    "an object's text": lambda: Pickled(note=f"use {KEY}"),
}


def shown(value):
    return repr(value[0].get_secret_value() if "Secret" in repr(value) else value)


@pytest.mark.parametrize("kind", [*UNKNOWN, *KNOWN])
def test_it_is_not_stored_and_a_fork_has_it(kind, tmp_path):
    make, db = (UNKNOWN | KNOWN)[kind], tmp_path / "runs.sqlite"

    def keep(state):
        get_store().put(("kept",), "it", {"value": make()})
        return {"value": make()}

    graph = chain(("keep", keep), ("ask", lambda state: interrupt(state["value"])), schema=State)
    with Debugger(graph, db) as debugger:
        run = debugger.start({}, context={"api_key": KEY} if kind in KNOWN else None).resume()
        fork = run.fork(run.history()[1].id).resume()
        assert shown(fork.interrupts[0].value) == shown(make()) and KEY in shown(make())
        assert b"hush" not in in_run_file(export_run(run.reader.resources, run.id))
        assert b"hush" not in in_database(db)
    assert b"hush" not in in_database(db)


@pytest.mark.parametrize("given", [KEY, "another4Lm9"])
def test_after_a_restart_a_text_has_its_secret_again_or_the_run_says_that_it_has_not(
    given, tmp_path
):
    db = tmp_path / "runs.sqlite"
    nodes = (
        ("quote", lambda s: {"value": f"I use {KEY}."}),
        ("copy", lambda s: {"seen": s["value"]}),
    )
    with Debugger(chain(*nodes, schema=State), db) as debugger:
        run_id = debugger.start({}, context={"token": KEY}).step().id
    with Debugger(chain(*nodes, schema=State), db) as debugger:
        run = debugger.open(run_id).supply_secrets({"context.token": given}).resume()
        ending = run.values["seen"], run.view().notices
    lost = "`value` held a secret, which was never stored, so `<secret>` stands in its place."
    assert ending == ((f"I use {KEY}.", ()) if given == KEY else ("I use <secret>.", (lost,)))


def test_a_streamed_reply_that_quotes_a_secret_is_replayed_and_not_stored_in_pieces(tmp_path):
    def ask(state):
        model = FakeListChatModel(responses=[f"It is {KEY}"])
        return {"seen": [chunk.text for chunk in model.stream("Hi")][-1][-1]}

    with Debugger(chain(("ask", ask), schema=State), db := tmp_path / "runs.sqlite") as debugger:
        run = debugger.start({}, context={"token": KEY}).resume()
        assert run.fork(run.history()[0].id).resume().values == run.values
        assert b"hush" not in (stored := in_database(db)) and b"\xa1h\xa1u\xa1s" not in stored
