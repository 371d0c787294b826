import pytest

from bench.postgres import new_database
from graphstep import Debugger
from tests.threads.owner import Owner


@pytest.fixture
def sqlite(tmp_path):
    (tmp_path / "theirs").mkdir()
    with Owner(str(tmp_path / "theirs" / "checkpoints.db")) as owner:
        yield owner


@pytest.fixture(scope="session")
def _shared_postgres(server):
    with Owner(new_database(server)) as owner:
        yield owner


@pytest.fixture
def pg(_shared_postgres):
    for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):
        _shared_postgres.sql(f"DELETE FROM {table}")
    return _shared_postgres


@pytest.fixture(params=["sqlite", "pg"])
def owner(request):
    """Another program with its database open, of either kind."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def debug(tmp_path):
    opened = []

    def open_debugger(graph):
        opened.append(Debugger(graph, tmp_path / "ours.sqlite", name="mine"))
        return opened[-1]

    yield open_debugger
    for debugger in opened:
        debugger.close()
