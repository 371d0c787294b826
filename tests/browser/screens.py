"""The screens as a user works them: by role and by name."""

import json
import re
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

_FORWARD = "url => (history.pushState({}, '', url), dispatchEvent(new PopStateEvent('popstate')))"
_BEHIND = (
    ".gs-workbench[aria-busy=true], .gs-workbench [aria-busy=true],"
    "[data-test-script-state=running], [data-test-script-state=rerunRequested]"
)


def settle(page):
    """Wait until every part of the page shows the outcome of what has been done on it."""
    page.wait_for_function("behind => !document.querySelector(behind)", arg=_BEHIND, polling=10)


class Workbench:
    def __init__(self, page):
        self.page = page
        self.status = page.locator(".gs-status").get_by_role("status")
        self.panel = page.get_by_role("tabpanel")
        self.prompt = page.locator(".gs-prompt")
        self.waiting = page.locator("[data-node][aria-current=step]")
        self.timeline = page.get_by_role("slider", name="Timeline")

    def open(self, graph):
        address, diagram = f"/debugger?graph={graph}", self.page.locator(".gs-diagram")
        shown = re.search(r"/debugger\?graph=(\w+)", self.page.url)
        offline = self.page.get_by_role("button", name="Model: offline")
        if shown and shown[1] != graph and "&" not in graph and diagram.count() and offline.count():
            # As the browser's Forward button does, which takes a third of the time of a visit.
            self.page.keyboard.press("Escape")
            self.page.evaluate(_FORWARD, address)
            expect(diagram).to_have_attribute("data-graph", graph)
            self.says("ready")
        else:
            self.page.goto(address)
        expect(self.node("__start__")).to_be_visible()
        expect(self.panel).to_contain_text("Input")
        settle(self.page)
        return self

    def start(self):
        self.press("Start", until="step 1")
        self.page.wait_for_url(re.compile("run="))
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name, until=None):
        settle(self.page)
        self.button(name).click()
        if until:
            self.says(until)
        else:
            settle(self.page)

    def says(self, text):
        expect(self.status).to_contain_text(re.compile(re.escape(text) + r"(?!\d)"))
        settle(self.page)

    def node(self, name):
        return self.page.locator(f"[data-node={json.dumps(name, ensure_ascii=False)}]")

    def lit(self, name):
        expect(self.node(name)).to_have_attribute("aria-current", "step")
        settle(self.page)

    def tab(self, name):
        tab = self.page.get_by_role("tab", name=name)
        expect(self.page.get_by_role("tab", name=name, include_hidden=True)).to_be_attached()
        settle(self.page)
        if not tab.is_visible():
            self.button("More tabs").click()
        tab.or_(self.page.get_by_role("menuitem", name=name)).click()
        expect(tab).to_have_attribute("aria-selected", "true")
        settle(self.page)
        return self.panel

    def field(self, name):
        return self.page.get_by_role("textbox", name=name, exact=True)

    def value(self, key):
        """The value of a key in the State tab."""
        return self.page.locator(f'[data-state-key="{key}"] .gs-value')

    @property
    def run_id(self):
        return parse_qs(urlsplit(self.page.url).query)["run"][0]


def go_to(page, name):
    """Follow a link of the navigation."""
    page.get_by_test_id("stTopNavLink").filter(has_text=name).click()


def run_row(page, run_id):
    return page.locator(f"[data-run='{run_id}']")
