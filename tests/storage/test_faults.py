"""Whatever happens to the file, no step that was shown as done is lost."""

import sqlite3

import pytest

from graphstep import Debugger, StorageError
from graphstep.storage.database import Database
from tests.engine.shapes import line


@pytest.mark.parametrize("trouble", ["locked by another program", "cannot be written"])
def test_a_locked_or_read_only_file_is_named_and_the_run_goes_on_afterwards(tmp_path, trouble):
    database = Database(tmp_path / "runs.sqlite")
    other = sqlite3.connect(tmp_path / "runs.sqlite", isolation_level=None)
    with Debugger(line([], "a", "b"), database) as debugger:
        run = debugger.start({"trail": []}).step()
        database.rows("PRAGMA busy_timeout = 20")
        if "locked" in trouble:
            other.execute("BEGIN IMMEDIATE")
        else:
            database.rows("PRAGMA query_only = ON")
        with pytest.raises(StorageError, match=trouble):
            run.step()
        other.close(), database.rows("PRAGMA query_only = OFF")
        assert (run.path, run.step().values) == (["a"], {"trail": ["a", "b"]})
