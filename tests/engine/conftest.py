import contextlib

import pytest

from graphstep import Debugger


@pytest.fixture
def db(tmp_path):
    return tmp_path / "runs.sqlite"


@pytest.fixture
def debug(db):
    """Makes debuggers on one database, and closes them."""
    with contextlib.ExitStack() as stack:
        yield lambda graph, **options: stack.enter_context(Debugger(graph, db, **options))
