import pytest

from graphstep.engine.watching.watcher import Watcher


@pytest.fixture
def db(tmp_path):
    return tmp_path / "runs.sqlite"


@pytest.fixture
def watcher(db, caplog):
    """A watcher that must have nothing to complain of."""
    with Watcher(db) as watching:
        yield watching
    assert [each.message for each in caplog.get_records("call") if each.name == "graphstep"] == []
