"""One app and one browser for all the tests. Each graph is opened in a new workbench."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from bench.app import SCREEN, chromium, graphstep
from tests.browser.screens import Workbench

PROJECT = Path(__file__).parent / "project"
LOCAL = re.compile(r"http://127\.0\.0\.1:(?!9/)|blob:|data:")  # hostile text names port 9
PATIENCE = 30_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="package")
def app(tmp_path_factory):
    """The app with the gallery and the graphs of `project/`."""
    with graphstep(tmp_path_factory.mktemp("app"), PROJECT) as server:
        yield server


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def _problems():
    return []


@pytest.fixture(scope="package")
def _context(browser, app, _problems):
    def note_request(request):
        if not LOCAL.match(request.url):
            _problems.append(request.url)

    def note_message(message):
        if "Content Security Policy" in message.text:
            _problems.append(message.text)

    context = browser.new_context(viewport=SCREEN, base_url=app.url)
    context.set_default_timeout(PATIENCE)
    context.on("request", note_request)
    context.on("console", note_message)
    context.on("weberror", lambda thrown: _problems.append(thrown.error))
    context.new_page()
    return context


@pytest.fixture
def page(_context, _problems):
    """The one tab, whose caches are warm. A test fails if a page throws or turns to another host.

    A test that changes a tab's settings opens its own, with `page.context.new_page()`.
    """
    first = _context.pages[0]
    yield first
    for other in _context.pages[1:]:
        other.close()
    found, _problems[:] = list(_problems), []
    assert not found


@pytest.fixture
def bench(page):
    return Workbench(page)
