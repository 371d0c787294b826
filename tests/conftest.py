import signal

import pytest


@pytest.fixture(scope="session", autouse=True)
def _isolated_session(tmp_path_factory):
    """Keep fixtures of any scope, and what they start, out of the user's data and accounts."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("data")
        patch.setenv("XDG_DATA_HOME", str(folder))
        patch.setenv("GRAPHSTEP_DB", str(folder / "runs.sqlite"))
        patch.delenv("GRAPHSTEP_PROJECT", raising=False)
        for prefix in ("LANGSMITH", "LANGCHAIN"):
            patch.delenv(f"{prefix}_TRACING", raising=False)
            patch.delenv(f"{prefix}_TRACING_V2", raising=False)
        yield


@pytest.fixture(autouse=True)
def _own_database(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("GRAPHSTEP_DB", str(tmp_path_factory.mktemp("data") / "runs.sqlite"))


@pytest.fixture(scope="session")
def server():
    """A Postgres server's URL. Each test makes the databases that it needs."""
    from bench.postgres import postgres  # Not every tested environment has its driver.

    with postgres() as url:
        yield url


def pytest_configure():
    # A shell's background job ignores Ctrl+C, and so would every program that a test starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share servers and workers, so they stay in one process, in order."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))
