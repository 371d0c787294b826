"""A project whose own LangGraph cannot be stepped."""

from playwright.sync_api import expect

from bench.app import graphstep
from tests.browser.screens import Workbench, go_to, run_row
from tests.projects.environments import environment
from tests.projects.support import one_file_project, write

MARK = "on graphstep's libraries"


def test_each_page_says_why_once_and_runs_on_our_libraries_are_marked(visit, tmp_path):
    root = one_file_project(tmp_path / "old", "graph = giving('ran')", "graph")
    _, packages = environment(root / ".venv")
    write(packages, {"langgraph-0.6.1.dist-info/METADATA": "Name: langgraph\nVersion: 0.6.1\n"})
    with graphstep(tmp_path, root) as app, visit(app.url) as context:
        bench = Workbench(page := context.new_page())
        for address in ("/", "/runs", "/middleware", "/debugger"):
            page.goto(address)
            expect(page.get_by_role("alert").filter(has_text="LangGraph 0.6.1")).to_have_count(1)
        bench.press(f"Run it {MARK}", until="ready")
        source = bench.start().run_id
        bench.press("Dismiss")
        bench.press("Continue", until="finished")
        expect(page.locator(".gs-status")).to_contain_text(MARK)
        bench.press("Fork here")
        bench.press("Fork")
        page.wait_for_url(lambda url: source not in url)
        fork = bench.run_id
        unmarked = bench.open("sequence").start().run_id

        go_to(page, "Runs")
        expect(run_row(page, source)).to_contain_text(MARK)
        expect(run_row(page, fork)).to_contain_text(MARK)
        expect(run_row(page, unmarked)).not_to_contain_text(MARK)
        expect(page.get_by_role("alert")).to_have_count(0)

        page.goto("about:blank")
        app.stop()
        app.start()
        page.goto("/debugger")
        bench.says("ready")
        bench.start()
        expect(page.locator(".gs-status")).to_contain_text(MARK)
