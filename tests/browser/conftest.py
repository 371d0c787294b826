"""One app and one browser for all the tests. Each graph is opened in a new workbench."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from bench.app import SCREEN, chromium, graphstep
from tests.browser.screens import Workbench

PROJECT = Path(__file__).parent / "project"
LOCAL = re.compile(r"http://127\.0\.0\.1:(?!9/)|blob:|data:")  # hostile text names port 9
# What a tab logs once a test has stopped its server: Chromium at once, Streamlit after six tries.
SERVER_STOPPED = re.compile(
    "net::ERR_(CONNECTION_(REFUSED|RESET)|EMPTY_RESPONSE)"
    "|No response received when attempting to reach /_stcore/(health|host-config)"
    "|Streamlit server is not responding"
    "|Cannot send rerun backMessage when disconnected"
)
PATIENCE = 30_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="package")
def app(tmp_path_factory):
    """The app with the gallery and the graphs of `project/`."""
    with graphstep(tmp_path_factory.mktemp("app"), PROJECT) as server:
        yield server


@pytest.fixture(scope="package")
def _problems():
    return []


@pytest.fixture(autouse=True)
def problems(_problems):
    """A test fails if any of its pages throws, logs an error or turns to another host."""
    yield _problems
    found, _problems[:] = list(_problems), []
    assert not found


@pytest.fixture(scope="package")
def visit(_problems):
    """Opens a browser with cookies of its own, on a server's address."""

    def note_request(request):
        if not LOCAL.match(request.url):
            _problems.append(request.url)

    def note_message(message):
        if message.type == "error" and not SERVER_STOPPED.search(message.text):
            _problems.append(f"{message.text} {message.location['url']}")

    def new_context(url=None):
        context = browser.new_context(viewport=SCREEN, base_url=url)
        context.set_default_timeout(PATIENCE)
        context.on("request", note_request)
        context.on("console", note_message)
        context.on("weberror", lambda thrown: _problems.append(thrown.error))
        return context

    with chromium() as browser:
        yield new_context


@pytest.fixture(scope="package")
def _context(visit, app):
    context = visit(app.url)
    context.new_page()
    return context


@pytest.fixture
def page(_context):
    """The one tab, whose caches are warm.

    A test that changes a tab's settings opens its own, with `page.context.new_page()`.
    """
    yield _context.pages[0]
    for other in _context.pages[1:]:
        other.close()


@pytest.fixture
def bench(page):
    return Workbench(page)
