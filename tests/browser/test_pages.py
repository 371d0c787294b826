"""The gallery, the list of runs, wrong addresses, and the server's guards."""

import http.client
import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.browser.project.awkward import HOSTILE
from tests.browser.screens import Workbench, go_to, run_row


def test_search_the_gallery_open_a_card_and_pick_another_graph(bench, page):
    page.goto("/")
    expect(page.get_by_role("heading", name="Your project")).to_be_visible()
    page.get_by_label("Search the graphs").fill("zebra")
    expect(page.get_by_text("No graph has all of those words")).to_be_visible()
    expect(page.get_by_test_id("stException").or_(page.get_by_role("alert"))).to_have_count(0)
    page.get_by_label("Search the graphs").fill("subgraph")
    expect(page.get_by_role("link", name="An agent as a node")).to_be_visible()
    page.get_by_label("Search the graphs").fill("COUPON behind")
    expect(page.get_by_role("heading", name="Your project")).to_have_count(0)
    page.get_by_role("link", name="A coupon behind a check").click()
    expect(bench.field("user_id")).to_have_value("U001")
    bench.start()
    page.get_by_role("combobox", name="Graph").fill("sequence")
    page.get_by_role("option", name="sequence").click()
    expect(bench.node("classify")).to_be_visible()
    bench.says("ready")
    expect(page).to_have_url(re.compile(r"\?graph=sequence$"))


def test_rename_and_delete_a_run(bench, page):
    address = bench.open("sequence").start().page.url
    row = run_row(page, bench.run_id)
    go_to(page, "Runs")
    expect(row).to_contain_text(re.compile(r"\d kB"))
    row.get_by_role("button", name="Rename").click()
    page.get_by_label("Title").fill(HOSTILE)
    bench.press("Save")
    expect(row).to_contain_text(HOSTILE)
    row.get_by_role("button", name="Delete").click()
    bench.press("Keep it")
    expect(page.get_by_role("dialog")).to_have_count(0)
    row.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text(HOSTILE)
    bench.press("Delete for good")
    expect(row).to_have_count(0)
    page.goto(address)
    expect(page.get_by_role("alert")).to_contain_text("run")
    bench.says("ready")


@pytest.mark.parametrize(
    ("graph", "words"), [("cupon", "no graph called 'cupon'"), ("broken", "does not import")]
)
def test_a_graph_that_cannot_be_opened_gets_a_plain_message(page, graph, words):
    page.goto(f"/debugger?graph={graph}")
    expect(page.get_by_role("alert")).to_contain_text(words)
    expect(page.get_by_text("most recent call last")).to_be_hidden()
    expect(page.get_by_role("combobox", name="Graph")).to_be_visible()


@pytest.mark.parametrize(
    ("headers", "status"),
    [({}, 200), ({"Host": "other.example"}, 400), ({"Origin": "http://other.example"}, 403)],
)
def test_the_server_answers_only_its_own_pages(app, headers, status):
    connection = http.client.HTTPConnection("127.0.0.1", app.port)
    connection.request("GET", "/", headers=headers)
    assert connection.getresponse().status == status
    connection.close()


def test_the_browser_is_told_to_load_from_no_other_host(page):
    policy = page.goto("/").headers["content-security-policy"]
    assert policy.startswith("default-src 'self'")
    assert "http" not in policy
    assert "*" not in policy


@pytest.mark.parametrize("body", ["nonsense", "[]", '{"token": "guess", "events": []}'])
def test_the_direct_route_needs_a_live_pages_token(page, body):
    assert page.request.post("/workbench/stage", data=body).status == 404


def test_an_outdated_address_does_not_close_the_run_but_the_back_button_does(page):
    page, held = page.context.new_page(), []
    bench, wire = Workbench(page), SimpleNamespace(slow=False)

    def connect(browser):
        wire.browser = browser
        browser.connect_to_server().on_message(
            lambda message: held.append(message) if wire.slow else browser.send(message)
        )

    page.route_web_socket(re.compile("stream"), connect)
    bench.open("coupon")
    wire.slow = True
    bench.button("Start").click()
    while not any(b"run=" in message for message in held):
        page.wait_for_timeout(20)
    page.get_by_role("button", name="Model:").click()  # before the browser has the new address
    while held:
        wire.browser.send(held.pop(0))
    wire.slow = False
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    bench.press("Step", until="step 2")
    page.go_back()
    bench.says("ready")
    page.go_forward()
    bench.says("step 2")
