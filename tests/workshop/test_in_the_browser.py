"""Visitors in a real browser, on two app processes that share one Postgres."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from bench.app import SCREEN, chromium
from bench.postgres import PASSWORD, new_database
from tests.browser.screens import Workbench, go_to, run_row
from tests.providers.endpoint import Endpoint
from tests.workshop.support import KEY, PROJECT, Workshop

expect.set_options(timeout=60_000)


def tab(browser):
    context = browser.new_context(viewport=SCREEN)
    context.set_default_timeout(60_000)
    return context.new_page()


@pytest.mark.timeout(300)
def test_a_visitor_goes_on_in_another_app_when_theirs_is_killed(server, tmp_path, monkeypatch):
    with Endpoint() as endpoint, chromium() as browser:
        monkeypatch.setenv("LLM_BASE_URL", endpoint.url)
        monkeypatch.setenv("LLM_MODEL", "big")
        options = (PROJECT, "--db", new_database(server), "--lend", "env")
        first = Workshop(*options, folder=tmp_path)
        second = Workshop(*options, "--url", "http://127.0.0.1/class", folder=tmp_path)
        with first, second:
            assert (first.code, first.teachers_key) == (second.code, second.teachers_key)
            assert PASSWORD not in first.printed
            ann, other = tab(browser), f"{second.url}/class"
            bench = Workbench(ann)

            ann.goto(f"{first.url}/debugger?graph=waiting")
            ann.get_by_label("Type the code").fill(first.code.lower())
            ann.get_by_role("button", name="Join").click()
            expect(bench.node("wait")).to_be_visible()
            assert "code" not in ann.url
            ann.get_by_role("button", name="Model: offline").click()
            expect(ann.get_by_role("dialog")).to_contain_text("100 calls")
            expect(ann.get_by_role("dialog").get_by_role("textbox")).to_have_count(0)
            ann.get_by_role("button", name="Use big").click()
            expect(ann.get_by_role("button", name="Model: big")).to_be_visible()

            # The app and its workers die while a node of hers is busy.
            bench.panel.get_by_label("value").fill(f'"{(tmp_path / "go").as_posix()}"')
            bench.start()
            bench.press("Step", until="step 2")
            bench.press("Continue", until="running")
            run = urlsplit(ann.url).query
            ann.goto(f"{other}/debugger?{run}")
            bench.says("step 2")
            bench.press("Continue")
            expect(ann.get_by_role("alert")).to_contain_text("Another graphstep is moving this run")
            for process in first.processes():
                process.kill()
            (tmp_path / "go").touch()
            ann.reload()
            expect(ann.get_by_role("button", name="Model: big")).to_be_visible()
            bench.press("Continue", until="finished")
            bench.says("2 steps")

            ann.goto(f"{other}/debugger?graph=leaky")
            bench.start()
            bench.press("Continue", until="failed")
            expect(bench.prompt).to_contain_text("lesson.py refuses <secret>")
            assert not re.search(f"{KEY}|{re.escape(str(PROJECT))}|Traceback", ann.content())
            for hidden in ("Threads", "Reload"):
                expect(ann.get_by_text(hidden, exact=True)).to_have_count(0)

            # Her list renames and opens her runs of the teacher's project.
            failed = bench.run_id
            go_to(ann, "Runs")
            other_run = ann.locator("[data-status=finished]")
            other_run.get_by_role("button", name="Rename").click()
            ann.get_by_label("Title").fill("Hers")
            bench.button("Save").click()
            expect(other_run.locator("b")).to_have_text("Hers")
            assert str(PROJECT) not in ann.content()
            run_row(ann, failed).get_by_role("button", name="Open", exact=True).click()
            bench.says("failed")
            with ann.expect_request("**/workbench/stage") as click:
                bench.press("Back", until="past")

            # Someone else, who has her link and claims to be the teacher.
            bob = tab(browser)
            bob.set_extra_http_headers({"X-Graphstep-Visitor": "teacher"})
            bob.goto(f"{other}/debugger?{run}&code={second.code}")
            expect(bob.get_by_role("alert")).to_contain_text("There is no run")
            sent = click.value
            again = [who.request.post(sent.url, data=sent.post_data).status for who in (bob, ann)]
            assert again == [404, 200]
            bob.goto(f"{other}/debugger?graph=broken")
            expect(bob.get_by_role("alert")).to_contain_text("missing.txt")
            assert str(PROJECT) not in bob.content()

            # The teacher's link makes him one.
            bob.goto(f"{other}/debugger?graph=broken&teacher={second.teachers_key}")
            expect(bob.get_by_role("alert")).to_contain_text(str(PROJECT))
            expect(bob.get_by_text("Reload", exact=True).first).to_be_visible()
            assert "teacher" not in bob.url
