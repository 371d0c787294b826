from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.browser.project.awkward import ODD_NAMES
from tests.browser.screens import Workbench


def test_any_name_draws_as_itself_and_lights_up(bench):
    bench.open("odd_names").start()
    for name in ODD_NAMES:
        bench.lit(name)
        expect(bench.node(name).locator(".label")).to_have_text(name)
        bench.press("Step")
    bench.says("finished · 6 steps")
    expect(bench.page.locator("path[data-taken]")).to_have_count(7)


def test_a_step_keeps_the_drawing_and_the_users_view(bench):
    page = bench.open("coupon").start().page
    drawing = page.locator(".gs-canvas svg").element_handle()
    fitted = bench.node("reject").bounding_box()
    bench.press("Shrink")
    page.mouse.move(60, 400)
    page.mouse.down()
    page.mouse.move(100, 420)
    page.mouse.up()
    moved = bench.node("reject").bounding_box()
    assert moved["width"] < fitted["width"]
    bench.press("Step", until="step 2")
    assert bench.node("reject").bounding_box() == moved
    assert drawing.evaluate("svg => svg.isConnected")


def test_a_folded_subgraph_stands_for_its_nodes(bench):
    bench.open("nested").start().press("Step", until="inner/first")
    bench.press("Fold inner")
    expect(bench.node("inner/first")).to_have_count(0)
    bench.lit("inner")
    bench.button("Unfold inner").press("Enter")
    bench.lit("inner/first")
    expect(bench.waiting).to_have_count(1)


def test_a_route_that_only_a_run_shows_is_drawn_once_taken(bench):
    bench.open("unknown_route").start()
    expect(bench.node("decide")).to_contain_text("route unknown")
    arrows = bench.page.locator("path.flowchart-link")
    expect(arrows).to_have_count(2)
    bench.press("Step", until="paused before surprise")
    expect(arrows).to_have_count(3)
    bench.lit("surprise")


def test_downloads(bench):
    def download(name):
        bench.press("Download")
        with bench.page.expect_download() as started:
            bench.press(name)
        return started.value.path().read_text(encoding="utf-8")

    bench.open("coupon")
    assert download("Mermaid text").startswith("flowchart")
    picture = download("SVG picture")
    root = ElementTree.fromstring(picture)
    assert "send_coupon" in "".join(root.itertext())
    assert root.find(".//*[@data-node='reject']/{*}rect").get("fill").startswith("rgb(")
    assert "var(" not in picture


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_workbench_fits_the_screen(page, scheme):
    bench = Workbench(page.context.new_page())
    bench.page.emulate_media(color_scheme=scheme)
    bench.open("guarded_agent").start().press("Continue", until="interrupted")
    expect(bench.page.locator(".stApp")).to_have_css("color-scheme", scheme)
    nodes = bench.page.locator("[data-node]").all()
    for part in (bench.button("Stop"), bench.button("Approve"), bench.timeline, *nodes):
        expect(part).to_be_in_viewport(ratio=0.99)
    main = bench.page.get_by_test_id("stMain")
    assert main.evaluate("e => e.scrollHeight <= e.clientHeight && e.scrollWidth <= e.clientWidth")
