"""The Threads page: another program's database, from opening it to debugging a copy."""

import re
from urllib.parse import urlencode

import pytest
from langgraph.types import Command
from playwright.sync_api import expect

from bench.postgres import PASSWORD, new_database, postgres
from graphs.refund_approval import graph as refund_approval
from tests.browser.screens import go_to
from tests.threads.graphs import chat, line, refund, say
from tests.threads.owner import Owner, on

HOSTILE = '<img src="http://127.0.0.1:9/x" onerror="throw 1">'


def open_database(page, address, password=""):
    page.get_by_label("SQLite file or Postgres URL").fill(address)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Open", exact=True).click()


def cards(page):
    return page.locator(".gs-threads-cards button")


def timeline(page):
    return page.get_by_role("region", name="Timeline")


@pytest.fixture
def owner(tmp_path):
    with Owner(str(tmp_path / "production.db")) as owner:
        yield owner


def test_a_thread_is_found_read_and_debugged(bench, page, owner):
    owner.run(refund_approval, {"order_id": "C777"}, "bad case")
    for number in range(24):
        owner.run(line("a"), {}, f"filler-{number}")
    owner.run(chat(), say(HOSTILE), HOSTILE)
    owner.run(refund(), {}, "nested")
    page.goto("/threads")
    open_database(page, owner.address)
    expect(cards(page)).to_have_count(25)
    bench.press("Next")
    expect(cards(page)).to_have_text([re.compile("filler-0"), re.compile("bad case")])
    bench.press("Previous")

    cards(page).filter(has_text="<img").click()
    expect(bench.tab("Messages")).to_contain_text(f"You said {HOSTILE}")
    expect(bench.tab("Changes")).to_contain_text("messages[1] added")

    cards(page).filter(has_text="nested").click()
    expect(bench.prompt).to_contain_text("review/ask waits for an answer")
    expect(timeline(page)).to_contain_text("inside review")
    bench.tab("State")
    expect(bench.value("trail")).to_have_text('["check"]')
    page.keyboard.press("ArrowUp")
    expect(bench.value("trail")).to_have_text("[]")
    page.keyboard.press("ArrowDown")
    expect(bench.prompt).to_contain_text("waits for an answer")

    # Its owner goes on, and then goes back and takes another way.
    owner.run(refund(), Command(resume="yes"), "nested")
    bench.press("Refresh")
    expect(bench.value("value")).to_have_text('"yes"')
    graph = owner.attach(refund())
    graph.update_state(list(graph.get_state_history(on("nested")))[-2].config, {"value": "other"})
    bench.press("Refresh")
    bench.press("Branch 2 parts here")
    expect(bench.value("value")).to_have_text('"other"')

    page.get_by_label("Search in").select_option("contents")
    page.get_by_label("Search the threads").fill("order c777")
    page.keyboard.press("Enter")
    expect(cards(page)).to_have_count(1)
    cards(page).click()
    page.wait_for_url(re.compile(r"thread=bad\+case"))
    page.reload()
    expect(bench.prompt).to_contain_text("waits for an answer")
    page.get_by_label("Graph", exact=True).select_option("gallery:coupon")
    bench.press("Debug from here")
    expect(page.get_by_role("alert")).to_contain_text("coupon does not fit this thread")
    page.get_by_label("Graph", exact=True).select_option("gallery:refund_approval")
    bench.press("Debug from here", until="interrupted")
    expect(bench.prompt).to_contain_text("C777")
    go_to(page, "Threads")
    expect(timeline(page)).to_contain_text("then asks")
    expect(page.get_by_label("Graph", exact=True)).to_have_value("gallery:refund_approval")
    page.wait_for_url(re.compile("graph=gallery"))
    page.reload()
    expect(page.get_by_label("Graph", exact=True)).to_have_value("gallery:refund_approval")


def test_a_password_is_never_shown_linked_or_logged(app, bench, page):
    with postgres() as server, Owner(new_database(server)) as owner:
        owner.run(refund(), {}, "in postgres")
        bare = owner.address.replace(f":{PASSWORD}", "")
        page.goto(f"/threads?{urlencode({'db': bare})}")
        expect(page.get_by_role("alert")).to_contain_text("A link can name only a file")
        open_database(page, f"{server}/absent")
        expect(page.get_by_role("alert")).to_contain_text("does not exist")
        expect(page.get_by_label("SQLite file")).not_to_have_value(re.compile(PASSWORD))
        for given in ([owner.address], [bare, PASSWORD]):
            open_database(page, *given)
            cards(page).click()
            expect(bench.prompt).to_contain_text("review/ask waits for an answer")
            assert PASSWORD not in page.content() + page.url
            bench.press("Close")
    assert PASSWORD not in app.log.read_text()


def test_the_keys_work_after_a_rerun_that_overtook_the_first_drawing(page, owner):
    owner.run(line("a", "b"), {})
    slow, held = page.context.new_page(), []
    slow.route("**/threads.js", lambda route: held.append(route))
    with slow.expect_request("**/threads.js"):
        slow.goto(f"/threads?{urlencode({'db': owner.address, 'thread': 't'})}")
    slow.get_by_role("button", name="Model:").click()
    expect(slow.get_by_role("dialog")).to_be_visible()
    slow.keyboard.press("Escape")
    expect(slow.get_by_role("dialog")).to_be_hidden()
    expect(slow.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    held[0].continue_()
    current = timeline(slow).locator("[aria-current] code")
    expect(current).to_have_text("b")
    slow.keyboard.press("ArrowUp")
    expect(current).to_have_text("a")
