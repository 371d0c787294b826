"""A Postgres database is only read, and its password goes nowhere else."""

import sys
import traceback
import warnings

import psycopg
import pytest
from langgraph.checkpoint.postgres.shallow import ShallowPostgresSaver

from bench.postgres import PASSWORD, new_database
from graphstep.common.locations import locate
from graphstep.errors import GraphstepError, InputError, StorageError
from graphstep.features import threads as foreign
from graphstep.features.threads.copying import copy_thread
from graphstep.features.threads.source import read
from tests.secrets.stored import in_database
from tests.threads.graphs import line, refund
from tests.threads.owner import Owner, Reader, on


def test_the_server_refuses_any_write_of_ours(pg):
    pg.run(line("a"), {})
    with pytest.raises(StorageError, match="read-only transaction"):
        read(pg.db, lambda tables: tables.rows("DELETE FROM checkpoints RETURNING 1"))
    assert pg.ids() == ["t"]


def test_one_read_sees_one_moment_while_the_owner_writes(pg):
    pg.run(line("a"), {})

    def count_twice(tables):
        before = tables.extent("t")[0]
        pg.run(line("a"), {})
        return before, tables.extent("t")[0]

    assert read(pg.db, count_twice) == (3, 3)
    assert pg.page().cards[0].checkpoints == 6


def test_an_older_schema_elsewhere_is_read_by_a_role_that_may_only_select(server, debug):
    url = new_database(server)
    with Owner(url) as owner:
        owner.run(refund(), {})
        owner.sql("ALTER TABLE checkpoint_writes DROP COLUMN task_path")
        owner.sql("ALTER SCHEMA public RENAME TO agents")
        owner.sql("CREATE ROLE guest LOGIN PASSWORD 'p@ss/word'")
        owner.sql("GRANT SELECT ON ALL TABLES IN SCHEMA agents TO guest")
        owner.sql("GRANT USAGE ON SCHEMA agents TO guest")
    with pytest.raises(StorageError, match=r"no checkpoint tables.*search_path"):
        Reader(url).page()
    elsewhere = f"{url.partition('@')[2]}?options=-csearch_path%3Dagents"
    guest = Reader(f"postgres://guest:p%40ss%2Fword@{elsewhere}")
    assert guest.view().tasks[0].name == "review/ask"
    apart = locate(f"postgresql+psycopg://guest@{elsewhere}", "p@ss/word")
    assert copy_thread(debug(refund()), apart, "t").next == ["review/ask"]


def test_the_shallow_saver_shows_its_one_checkpoint(server, debug):
    url, graph = new_database(server), line("a", "b")
    with (
        warnings.catch_warnings(action="ignore"),
        ShallowPostgresSaver.from_conn_string(url) as saver,
    ):
        saver.setup()
        line("a", "b", checkpointer=saver).invoke(
            {}, on("t"), interrupt_before="b", durability="sync"
        )
    assert Reader(url).values() == {"trail": ["a"]}
    assert copy_thread(debug(graph), locate(url), "t").resume().values == {"trail": ["a", "b"]}


@pytest.mark.parametrize(
    ("form", "reason"),
    [
        ("postgresql://owner:hunter2@{place}/postgres", "password authentication failed"),
        ("postgresql://owner@{place}/postgres?password=hunter2", "password authentication failed"),
        ("postgresql://owner:hunter2@{place}/postgres?colour=red", "unknown option"),
        ("postgresql://owner:%zzhunter2@{place}/postgres", "`%25`"),
        ("postgresql://owner:x@hunter2@{place}/postgres", "`%40`"),
        ("postgresql://owner:x/hunter2@{place}/postgres", "`%2F`"),
        ("postgresql://owner:hunter2/postgres", "not of the form"),
        ("postgresql://{place}/postgres&password=hunter2", "not of the form"),
        ("postgresql:/owner:hunter2@{place}/postgres", "neither a file nor a URL"),
        ("host=127.0.0.1 password=hunter2", "neither a file nor a URL"),
        ("mysql://owner:hunter2@{place}/postgres", "cannot read a `mysql` database"),
    ],
)
def test_no_error_quotes_a_password(server, caplog, form, reason):
    caplog.set_level("DEBUG")
    with pytest.raises(GraphstepError, match=reason) as refused:
        Reader(form.format(place=server.partition("@")[2])).page()
    assert "hunter2" not in "".join(traceback.format_exception(refused.value)) + caplog.text


def test_a_copy_stores_no_password(pg, debug, tmp_path):
    pg.attach(refund()).invoke({}, on("t", api_key="sk-of-the-owner"))
    debugger = debug(refund())
    copy_thread(debugger, pg.db, "t")
    debugger.close()
    stored = in_database(tmp_path / "ours.sqlite")
    assert b"review/ask" in stored
    assert PASSWORD.encode() not in stored
    assert b"sk-of-the-owner" not in stored
    assert PASSWORD not in f"{pg.db} {pg.db.name}"


def test_a_missing_driver_is_named(pg, monkeypatch):
    monkeypatch.setitem(sys.modules, psycopg.__name__, None)
    monkeypatch.delitem(sys.modules, "graphstep.features.threads.postgres", raising=False)
    monkeypatch.delattr(foreign, "postgres", raising=False)
    with pytest.raises(InputError, match=r"pip install 'psycopg\[binary\]'"):
        pg.page()
