"""A user's own program, paused and forked from the browser."""

import sys

from playwright.sync_api import expect

from tests.programs.support import copy_samples, executing, line_with, order


def test_a_paused_script_is_debugged_and_its_graph_is_loaded_after_its_end(app, bench, tmp_path):
    page, db = bench.page, app.log.with_name("runs.sqlite")
    words = ["--pause", "--db", db, "--", sys.executable, "shop.py"]
    with executing(*words, cwd=copy_samples(tmp_path)) as shop:
        page.goto(line_with(shop.stderr, "runs appear at").split()[-1])
        order(shop, "tea")
        bench.press("Debug it", until="paused before price")
        bench.press("Step", until="paused before ship")
        bench.node("ship").click()
        expect(page.get_by_role("tab", name="Breakpoints", include_hidden=True)).to_contain_text(
            "1"
        )
        bench.press("Continue", until="finished")
        assert shop.stdout.readline() == "['priced tea', 'shipped tea'] 4\n"

        page.get_by_role("button", name="Watching").click()
        page.get_by_text("Pause each new invocation").click()
        expect(page.get_by_label("Pause each new invocation")).not_to_be_checked()
        page.keyboard.press("Escape")
        bench.press("Back", until="past")
        bench.press("Return to the present", until="finished")
        # The thread's next turn arrives by itself, and waits at the breakpoint.
        order(shop, "tea")
        bench.says("paused before ship")
        page.get_by_role("button", name="Watching").click()
        bench.press("Release all", until="finished · 4 steps")
        page.keyboard.press("Escape")
        shop.stdin.close()
        assert shop.wait(30) == 0

    page.get_by_role("button", name="Load the graph to go on").click()
    expect(page.get_by_text(str(tmp_path / "shop.py"))).to_be_visible()
    bench.press("Load it")
    expect(bench.button("Start")).to_be_enabled()
    bench.press("Start", until="paused before price")

    # In a notebook's cell the page is another site's frame, which gets no storage.
    cell = page.context.new_page()
    cell.set_content(f'<iframe src="{page.url}" width="1000" height="700"></iframe>')
    expect(cell.frame_locator("iframe").locator("[data-node=price]")).to_be_visible()
