"""The tutorial works as it is written, in an empty folder, a terminal and a browser."""

import re
import zipfile

from playwright.sync_api import expect

from bench.app import SCREEN, chromium
from bench.manual import blocks, tutorials_agent
from tests.browser.screens import Workbench, go_to
from tests.docs.manual import serving, typed, words
from tests.projects.support import until

PATIENCE = 30_000


def test_from_a_dead_retry_to_a_fix_and_a_test(tmp_path):
    (folder := tmp_path / "empty").mkdir()
    agent, log = folder / "agent.py", tmp_path / "log"
    [(pause, _)] = blocks("tutorial.md", "sh")[0].commands()
    bug, check, fixed, passing, failing = (
        command for block in blocks("tutorial.md", "console") for command in block.commands()
    )
    agent.write_text(tutorials_agent(fixed=False), encoding="utf-8")
    typed(*bug, folder)

    command = words(pause.replace("exec", "exec --port 0"))
    with serving(command, folder, log, ready="is paused") as printed, chromium() as browser:
        expect.set_options(timeout=PATIENCE)
        bench = Workbench(page := browser.new_page(viewport=SCREEN))
        page.goto(re.search(r"runs appear at (\S+)", printed)[1])
        find_the_bug(bench)
        until(lambda: "the command has ended" in log.read_text())

        typed(*check, folder)
        agent.write_text(tutorials_agent(fixed=True), encoding="utf-8")
        typed(*fixed, folder)
        zipfile.ZipFile(keep_the_newest_run(bench).path()).extractall(folder)

    typed(*passing, folder)
    agent.write_text(tutorials_agent(fixed=False), encoding="utf-8")
    typed(*failing, folder)


def find_the_bug(bench):
    bench.press("Debug it", until="before model")
    bench.press("Step", until="before tools")
    for place in ("ToolRetry", "ToolError", "the tool", "ToolError", "ToolRetry, going out"):
        bench.press("Into", until=place)
    expect(bench.panel).to_contain_text(re.compile("swallowed TimeoutError.*with no retry", re.S))
    bench.press("Continue", until="finished")
    expect(bench.button("Start")).to_be_disabled()
    expect(bench.tab("Checks")).to_contain_text("its middleware have not been checked")


def keep_the_newest_run(bench):
    go_to(bench.page, "Runs")
    expect(bench.button("Open")).to_have_count(2)
    bench.button("Open").first.click()
    bench.says("finished")
    expect(bench.tab("Layers")).to_contain_text("3 of 3")
    bench.press("Previous call")
    expect(bench.panel).to_contain_text("tried again (try 3)")
    bench.press("More actions")
    with bench.page.expect_download() as download:
        bench.page.get_by_role("menuitem", name="Keep this run as a test").click()
    return download.value
