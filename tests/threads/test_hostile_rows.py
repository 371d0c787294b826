"""Rows that are damaged, or made to run code. They are marked, and the rest shows."""

import contextlib
import os
import pickle
import random
import sys

import ormsgpack
import pytest
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from graphstep.analysis.inspector import Inspector
from graphstep.common.encoded import Encoded
from graphstep.compat.stock_values import UnreadableError, decode
from graphstep.errors import GraphstepError, InputError, StorageError
from graphstep.features.threads import states
from graphstep.features.threads.copying import copy_thread
from tests.threads.graphs import Deltas, chat, line, refund, say
from tests.threads.owner import Reader


def named(code, *parts):
    return ormsgpack.Ext(code, ormsgpack.packb(parts))


@pytest.fixture
def trap(tmp_path, monkeypatch):
    """Values that create a folder if they are decoded, by a call or by an import."""
    sprung = tmp_path / "sprung"
    (tmp_path / "booby_trap.py").write_text(f"import os\nos.mkdir({str(sprung)!r})\n")
    monkeypatch.syspath_prepend(tmp_path)

    class Pickled:
        def __reduce__(self):
            return os.mkdir, (str(sprung),)

    call = named(0, "os", "mkdir", str(sprung))
    values = {
        "call": Encoded("msgpack", ormsgpack.packb(call)),
        "import": Encoded("msgpack", ormsgpack.packb(named(5, "booby_trap", "X", {}, "x"))),
        "nested": Encoded("msgpack", ormsgpack.packb(named(0, "builtins", "list", [call]))),
        "pickle": Encoded("pickle", pickle.dumps(Pickled())),
    }
    yield values, sprung
    sys.modules.pop("booby_trap", None)


def plant(owner, value):
    """Make it the `value` of every checkpoint, and of every write that a task made."""
    if owner.is_postgres:
        blobs = "UPDATE checkpoint_blobs SET type = ?, blob = ? WHERE channel = 'value'"
        owner.sql(blobs, *value)
        writes = "UPDATE checkpoint_writes SET type = ?, blob = ?"
    else:
        old = ormsgpack.packb(["bait"])
        if value.type == "msgpack":
            for rowid, data in owner.saver.conn.execute(
                "SELECT rowid, checkpoint FROM checkpoints"
            ).fetchall():
                query = "UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?"
                owner.sql(query, data.replace(old, value.data), rowid)
        writes = "UPDATE writes SET type = ?, value = ?"
    owner.sql(f"{writes} WHERE channel IN ('value', '__interrupt__', '__resume__')", *value)


def read_everything(owner):
    owner.page(), owner.page(text="x", within="contents")
    for row in owner.view().rows:
        owner.view(at=row.id), owner.look(states.state, row.id, None)
        owner.look(states.effects, row.id)


@pytest.mark.parametrize("kind", ["call", "import", "nested", "pickle"])
def test_a_booby_trapped_row_is_neither_run_when_read_nor_when_copied(owner, debug, trap, kind):
    values, sprung = trap
    owner.run(refund(), {"value": ["bait"]})
    plant(owner, values[kind])
    read_everything(owner)
    debugger, refusals, notices = debug(refund()), [], set()
    for row in owner.view().rows:
        try:
            run = copy_thread(debugger, owner.db, "t", row.id)
        except InputError as error:
            refusals.append(str(error))
            continue
        for at in range(len(run.history())):
            Inspector(run).state(at), Inspector(run).effects(at)
        notices.update(run.view().notices)
        assert run.fork(run.history()[0].id).resume().status == "interrupted"
    assert not sprung.exists()
    assert any("plain contents" in text for text in notices) == (kind != "pickle")
    assert bool(refusals) == (kind == "pickle")
    assert all("'pickle', which is not safe" in text for text in refusals)

    # The trap is real: LangGraph's own decoder springs it.
    JsonPlusSerializer(pickle_fallback=True).loads_typed(values[kind])
    assert sprung.exists()


@pytest.mark.parametrize(
    ("kind", "data", "reason"),
    [
        ("pickle", b"\x80\x04.", "pickled"),
        ("msgpack+aes", b"\x01\x02", "encrypted"),
        ("msgpack", b"\xc1", "damaged"),
        ("msgpack", b"\x01", "not a checkpoint"),
        (None, None, "not a format"),
    ],
)
def test_an_unreadable_checkpoint_is_marked_and_the_rest_shows(sqlite, debug, kind, data, reason):
    sqlite.run(line("a", "b", "c"), {})
    bad = sqlite.view().rows[2].id
    query = "UPDATE checkpoints SET type = ?, checkpoint = ? WHERE checkpoint_id = ?"
    sqlite.sql(query, kind, data, bad)
    view = sqlite.view(at=bad)
    assert [row.unreadable for row in view.rows] == [False, False, True, False, False]
    assert [row.label for row in view.rows[2:]] == ["a", "b", "c"]
    assert reason in view.problem
    assert sqlite.values() == {"trail": ["a", "b", "c"]}
    with pytest.raises(StorageError, match=reason):
        sqlite.values(bad)

    debugger = debug(line("a", "b", "c"))
    with pytest.raises(InputError, match=f"cannot be copied.*{reason}"):
        copy_thread(debugger, sqlite.db, "t", bad)
    assert not debugger.runs()
    run = copy_thread(debugger, sqlite.db, "t", view.rows[3].id)
    assert "left out: 1" in run.view().notices[0]
    assert run.resume().values == {"trail": ["a", "b", "c"]}


def test_one_unreadable_value_leaves_the_other_keys(pg):
    pg.run(line("a"), {"value": [1]})
    pg.sql("UPDATE checkpoint_blobs SET type = 'pickle' WHERE channel = 'value'")
    assert pg.values()["trail"] == ["a"]
    assert pg.values()["value"].startswith("<unreadable: it is pickled")


def test_a_delta_channel_with_a_lost_write_is_neither_shown_nor_copied_short(sqlite, debug):
    sqlite.run(chat(Deltas), say("one"))
    first = "SELECT min(checkpoint_id) FROM writes"  # not by rowid: writes arrive in any order
    sqlite.sql(
        f"UPDATE writes SET value = x'c1' WHERE channel = 'messages' AND checkpoint_id = ({first})"
    )
    assert sqlite.values()["messages"].startswith("<unreadable: a part of `messages` is lost")
    with pytest.raises(InputError, match="it builds on step -1"):
        copy_thread(debug(chat(Deltas)), sqlite.db, "t")


@pytest.mark.parametrize("message", [{}, {"type": "ai", "content": "", "tool_calls": "x"}])
def test_a_write_that_is_no_message_shows_as_it_is_and_is_not_copied(sqlite, debug, message):
    sqlite.run(chat(Deltas), say("one"))
    sqlite.sql("UPDATE writes SET value = ? WHERE channel = 'messages'", ormsgpack.packb([message]))
    assert sqlite.values()["messages"] == [message, message]
    debugger = debug(chat(Deltas))
    with pytest.raises(InputError, match="cannot make a state"):
        copy_thread(debugger, sqlite.db, "t")
    assert not debugger.runs()


@pytest.mark.parametrize("column", ["task_id", "task_path", "idx", "channel"])
@pytest.mark.parametrize("value", [b"x", ""])
def test_a_cell_of_another_type_leaves_the_rest_readable(sqlite, column, value):
    sqlite.run(line("a", "b"), {})
    sqlite.sql(f"UPDATE writes SET {column} = ? WHERE rowid = 2", value)
    read_everything(sqlite)
    assert sqlite.values() == {"trail": ["a", "b"]}


def test_a_thread_id_that_is_no_text_is_listed_as_text(sqlite):
    sqlite.run(line("a"), {})
    sqlite.sql("UPDATE checkpoints SET thread_id = x'78' WHERE rowid = 1")
    assert sqlite.ids(order="id") == ["t", "b'x'"]


def test_a_damaged_schema_is_called_damaged(sqlite, tmp_path):
    sqlite.run(line("a"), {})
    sqlite.sql("VACUUM INTO ?", str(file := tmp_path / "damaged.db"))
    file.write_bytes(file.read_bytes().replace(b"CREATE TABLE writes", b"CREATE \xf8ABLE writes"))
    with pytest.raises(StorageError, match="is damaged"):
        Reader(file).page()


def test_a_delta_channel_that_lags_by_any_number_is_read_and_copied(sqlite, debug):
    sqlite.run(chat(Deltas), say("one"))
    lag = "json_set(CAST(metadata AS TEXT), '$.counters_since_delta_snapshot.messages[1]', 1e30)"
    sqlite.sql(f"UPDATE checkpoints SET metadata = CAST({lag} AS BLOB)")
    assert len(sqlite.values()["messages"]) == 2
    assert len(copy_thread(debug(chat(Deltas)), sqlite.db, "t").values["messages"]) == 2


def test_a_checkpoint_with_an_absurd_format_number_is_not_copied(sqlite, debug):
    sqlite.run(line("a"), {})
    absurd = {"v": 1e30, "id": "", "ts": "", "channel_versions": {}, "versions_seen": {}}
    sqlite.sql("UPDATE checkpoints SET checkpoint = ?", ormsgpack.packb(absurd))
    with pytest.raises(GraphstepError, match="too large"):
        copy_thread(debug(line("a")), sqlite.db, "t")


def test_a_damaged_question_is_asked_again(sqlite, debug):
    sqlite.run(refund(), {})
    damaged = ormsgpack.packb([named(2, "langgraph.types", "Interrupt", {"value": 1, "id": {}})])
    sqlite.sql("UPDATE writes SET value = ? WHERE channel = '__interrupt__'", damaged)
    run = copy_thread(debug(refund()), sqlite.db, "t").resume()
    assert [asked.value for asked in run.interrupts] == [{"amount": 99}]


def test_objects_nested_without_end_are_refused():
    value = None
    for _ in range(2000):
        value = ormsgpack.Ext(7, ormsgpack.packb(value))
    with pytest.raises(UnreadableError, match="nested too deeply"):
        decode(Encoded("msgpack", ormsgpack.packb(value)))


def test_checkpoints_that_are_each_others_parents_still_show(sqlite):
    sqlite.run(line("a", "b"), {})
    ids = [row.id for row in sqlite.view().rows]
    query = "UPDATE checkpoints SET parent_checkpoint_id = ? WHERE checkpoint_id = ?"
    sqlite.sql(query, ids[-1], ids[0])
    assert [row.id for row in sqlite.view().rows] == ids


@pytest.mark.parametrize("seed", range(15))
def test_random_damage_gives_no_error_but_ours(sqlite, debug, seed):
    sqlite.run(refund(), {"value": say("hello")})
    chance = random.Random(seed)
    cells = [("checkpoints", c) for c in ("checkpoint", "metadata", "parent_checkpoint_id")]
    cells += [("writes", c) for c in ("value", "channel", "task_id", "task_path")]
    for table, column in chance.choices(cells, k=3):
        query = f"SELECT rowid, CAST({column} AS BLOB) FROM {table} WHERE length({column})"
        rowid, data = chance.choice(sqlite.saver.conn.execute(query).fetchall())
        at = chance.randrange(len(data))
        damaged = data[:at] + bytes([chance.randrange(256)]) + data[at + 1 :]
        cast = "?" if column in ("checkpoint", "value") else "CAST(? AS TEXT)"
        sqlite.sql(f"UPDATE {table} SET {column} = {cast} WHERE rowid = ?", damaged, rowid)
    assert sqlite.ids() == ["t"]
    debugger = debug(refund())
    for row in sqlite.view().rows:
        assert sqlite.view(at=row.id).at.id == row.id
        for attempt in (
            lambda at: sqlite.look(states.state, at, None),
            lambda at: sqlite.look(states.effects, at),
            lambda at: Inspector(copy_thread(debugger, sqlite.db, "t", at)).state(),
        ):
            with contextlib.suppress(GraphstepError):
                attempt(row.id)
