"""An import blocks nobody, leaves nothing half done, and takes whatever an export gives."""

import multiprocessing
import os
import signal
import sqlite3
from contextlib import closing

import pytest

from graphstep import Debugger, InputError
from graphstep.project.run_files import records
from graphstep.project.run_files.chunks import mask_chunks
from graphstep.project.run_files.exporting import export_run
from graphstep.project.run_files.importing import import_run
from graphstep.storage.database import Database
from graphstep.storage.values.rewriting import Rewriter
from tests.storage.test_small import looping, noise

GRAPH = looping(lambda _: {"text": noise(100) + "HUSH-HUSH-HUSH" * 8})


@pytest.fixture(scope="module")
def content():
    with Debugger(GRAPH, ":memory:") as debugger:
        run = debugger.start({}, {"recursion_limit": 999}).resume()
        return export_run(debugger.resources, run.id)


def imported(db, content):
    with closing(Database(db)) as database:
        return import_run(database, "python", content, lambda _: GRAPH)


def count(db, table):
    with closing(sqlite3.connect(db, timeout=0)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        return connection.execute(f"SELECT count(*) FROM graphstep_{table}").fetchone()[0]


def test_another_program_can_write_meanwhile_and_sees_no_half_run(content, tmp_path, monkeypatch):
    db, seen, rewrite = tmp_path / "runs.sqlite", set(), Rewriter.rewrite

    def looking(*arguments):
        seen.add((count(db, "events") > 0, count(db, "runs WHERE project = 'python'")))
        return rewrite(*arguments)

    monkeypatch.setattr(Rewriter, "rewrite", looking)
    assert (imported(db, content).status, seen) == ("finished", {(False, 0), (True, 0)})


def die_while_importing(db, content):
    Debugger.open = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
    imported(db, content)


def test_what_a_killed_import_left_goes_with_the_next(content, tmp_path):
    db = tmp_path / "runs.sqlite"
    process = multiprocessing.get_context("fork").Process(
        target=die_while_importing, args=(db, content)
    )
    process.start(), process.join()
    left = count(db, "parts")
    imported(db, content)
    assert (left > 0, count(db, "parts"), count(db, "runs")) == (True, left, 1)


def test_an_export_is_refused_where_its_import_would_be(content, tmp_path, monkeypatch):
    run_id = imported(tmp_path / "runs.sqlite", content).id
    monkeypatch.setattr(records, "_UNPACKED_LIMIT", 50_000)
    refused = pytest.raises(InputError, match="may unpack to at most")
    with Debugger(GRAPH, tmp_path / "runs.sqlite") as debugger, refused:
        export_run(debugger.resources, run_id)


def test_a_text_is_masked_also_where_it_lies_across_two_chunks(content, tmp_path):
    def mask(data):
        return data.replace(b"HUSH-HUSH-HUSH", b"*" * 14) if isinstance(data, bytes) else data

    listed = list(records.read_records(content))
    mask_chunks(listed, mask)
    masked = records.write_records([*map(mask, record)] for record in listed)
    run_id = imported(tmp_path / "runs.sqlite", masked).id
    with Debugger(GRAPH, tmp_path / "runs.sqlite") as debugger:
        texts = [each.values.get("text", "") for each in debugger.open(run_id).history()]
    assert (texts[-1].count("*"), any("HUSH" in text for text in texts)) == (150 * 112, False)
