"""A SQLite file stays as it was, whatever its state and its age."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from graphstep.analysis.values import conversation_in
from graphstep.errors import InputError, StorageError
from graphstep.features.threads import states
from graphstep.features.threads.copying import copy_thread
from graphstep.features.threads.source import read
from tests.threads.graphs import chat, line, refund, say
from tests.threads.owner import Reader

WRITER = """
import itertools, sys
from tests.threads.graphs import line
from tests.threads.owner import Owner
graph = line("a", "b", "c")
for n in itertools.count():
    with Owner(sys.argv[1]) as owner:
        owner.run(graph, {"value": "x" * 5000}, f"t{n}")
    print(n, flush=True)
"""


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def use(reader, debugger):
    assert reader.ids(text="found", within="contents") == ["t"]
    for row in reader.view().rows:
        reader.look(states.effects, row.id)
    run = copy_thread(debugger, reader.db, "t")
    assert run.answer({run.interrupts[0].id: "yes"}).resume().values["value"] == "yes"


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_a_closed_file_and_its_folder_stay_the_same_to_the_byte(sqlite, debug, journal):
    sqlite.run(refund(), {})
    sqlite.sql(f"PRAGMA journal_mode = {journal}")
    sqlite.close()
    file = Path(sqlite.address)
    file = file.rename(file.with_name("a b#c%20?é.db" if os.name == "posix" else "a b#c%20é.db"))
    before = contents(file.parent), file.parent.stat().st_mtime_ns
    use(Reader(file), debug(refund()))
    assert (contents(file.parent), file.parent.stat().st_mtime_ns) == before


def test_what_is_still_in_the_log_shows_and_stays_there(sqlite, debug, tmp_path):
    sqlite.run(refund(), {})
    # As a crash, or a copy of the folder, leaves it.
    left = Path(shutil.copytree(Path(sqlite.address).parent, tmp_path / "left"))
    before = contents(left)
    assert len(before["checkpoints.db-wal"]) > len(before["checkpoints.db"])
    use(Reader(left / "checkpoints.db"), debug(refund()))
    after = contents(left)
    assert after.keys() == before.keys()
    assert all(after[name] == before[name] for name in before if not name.endswith("-shm"))


def test_it_is_read_while_its_owner_opens_writes_and_closes_it(tmp_path):
    reader = Reader(tmp_path / "busy.db")
    command = [sys.executable, "-c", WRITER, reader.address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as writer:
        try:
            writer.stdout.readline()
            newest = "t0"
            while int(newest[1:]) < 30:
                assert writer.poll() is None
                newest, *older = (card.id for card in reader.page(size=3).cards)
                for thread in older:
                    assert reader.values(thread=thread)["trail"] == ["a", "b", "c"]
        finally:
            writer.kill()


def test_a_read_that_its_owner_overtakes_is_done_again(sqlite):
    sqlite.run(line("a"), {})
    sqlite.close()
    counts = []

    def count(tables):
        counts.append(tables.extent("t")[0])
        if len(counts) == 1:
            with closing(sqlite3.connect(sqlite.address)) as owner, owner:
                owner.execute("DELETE FROM checkpoints WHERE parent_checkpoint_id IS NULL")
                owner.execute("CREATE TABLE grown AS SELECT zeroblob(50000)")
        return counts[-1]

    assert (read(sqlite.db, count), counts) == (2, [3, 2])


def test_a_schema_without_task_paths_is_read_and_copied(sqlite, debug):
    sqlite.run(refund(), {})
    labels = [row.label for row in sqlite.view().rows]
    sqlite.sql("ALTER TABLE writes DROP COLUMN task_path")
    sqlite.close()
    before = contents(Path(sqlite.address).parent)
    assert [row.label for row in sqlite.view().rows] == labels
    use(sqlite, debug(refund()))
    assert contents(Path(sqlite.address).parent) == before


def test_the_first_schema_of_all_is_read_but_not_copied(tmp_path, debug):
    message = {
        "lc": 1,
        "type": "constructor",
        "id": ["langchain", "schema", "messages", "HumanMessage"],
        "kwargs": {"content": "hi"},
    }
    checkpoint = {
        "v": 1,
        "id": "1",
        "ts": "2024-06-01T00:00:00+00:00",
        "channel_values": {"messages": [message], "reply": "reply"},
        "channel_versions": {"messages": 2, "reply": 2},
        "versions_seen": {"reply": {"start:reply": 1}},
    }
    with closing(sqlite3.connect(tmp_path / "old.db")) as old, old:
        old.execute(
            "CREATE TABLE checkpoints (thread_id, thread_ts, parent_ts, checkpoint, metadata)"
        )
        row = json.dumps(checkpoint), json.dumps({"source": "loop", "step": 1})
        old.execute("INSERT INTO checkpoints VALUES ('t', '1', NULL, ?, ?)", row)
    reader = Reader(tmp_path / "old.db")
    assert [(card.id, card.title) for card in reader.page().cards] == [("t", "hi")]
    assert list(reader.values()) == ["messages"]
    assert conversation_in(reader.values(), None, 0).messages[0].type == "human"
    with pytest.raises(InputError, match=r"older than 0\.5"):
        copy_thread(debug(chat()), reader.db, "t")


def test_a_file_that_is_something_else_is_named_for_what_it_is(sqlite, tmp_path):
    for turn in range(20):
        sqlite.run(chat(), say("x" * 2000), str(turn))
    sqlite.close()
    (tmp_path / "text").write_text("thread_id,checkpoint\n" * 100)
    (tmp_path / "empty").touch()
    (tmp_path / "short").write_bytes(Path(sqlite.address).read_bytes()[:20_000])
    with closing(sqlite3.connect(tmp_path / "view")) as other:
        other.execute("CREATE VIEW checkpoints AS SELECT 1 AS checkpoint_id, 2 AS checkpoint")
    for name, reason in [
        ("text", "not a SQLite database"),
        ("empty", "no `checkpoints` table"),
        ("view", "no `checkpoints` table"),
        ("short", "damaged or cut short"),
    ]:
        with pytest.raises(StorageError, match=reason):
            Reader(tmp_path / name).page()
