"""Every page works from a phone to a wide monitor, and the workbench shares its room."""

import pytest
from playwright.sync_api import expect

from tests.browser.screens import Workbench

WIDTHS = (360, 768, 900, 1280, 2560)

# What overflows, breaks in mid-word, or cannot be clicked however the user scrolls.
FAULTS = """() => {
  const faults = [], width = document.documentElement.clientWidth;
  const scrolls = (e, way) => /auto|scroll/.test(getComputedStyle(e)[way]);
  const isReached = (e, share) => {
    for (let outer = e.parentElement; outer; outer = outer.parentElement) {
      const own = e.getClientRects()[0], box = outer.getBoundingClientRect();
      if (scrolls(outer, "overflowY")) outer.scrollTop += own.y - box.y - box.height * share;
      if (scrolls(outer, "overflowX")) outer.scrollLeft += own.x - box.x - box.width / 3;
    }
    const box = e.getClientRects()[0];
    const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    return box.left >= -1 && box.right <= width + 1 && (e.closest("label") ?? e).contains(top);
  };
  for (const e of document.querySelectorAll("html, .stMain, .gs-panel")) {
    if (e.scrollWidth > e.clientWidth + 1) faults.push(`${e.className || "the page"} overflows`);
  }
  const texts = document.createTreeWalker(document.querySelector(".stApp"), NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    const e = text.parentElement;
    if (!e.checkVisibility({ visibilityProperty: true }) || e.closest("svg, textarea")) continue;
    for (const word of text.data.matchAll(/[A-Za-z][a-z]{1,20}/g)) {
      const range = new Range();
      range.setStart(text, word.index), range.setEnd(text, word.index + word[0].length);
      const lines = new Set([...range.getClientRects()].filter((r) => r.width).map((r) => r.y));
      if (lines.size > 1) faults.push(`${word[0]} breaks in ${e.parentElement.className}`);
    }
  }
  for (const e of document.querySelectorAll("[data-lit] > span")) {
    if (e.scrollWidth > e.clientWidth) faults.push(`the lit ring ${e.textContent} is cut`);
  }
  const controls = "button, a[href], select, textarea, input:not([type=file], [type=range])";
  for (const e of document.querySelectorAll(controls)) {
    const apart = ".gs-skip, [href='#stMain'], .gs-viewport, [inert], [aria-hidden=true], "
      + "[data-testid=stSidebar][data-collapsed=true]";
    if (!e.checkVisibility({ visibilityProperty: true, opacityProperty: true })) continue;
    if (e.closest(apart) || e.getBoundingClientRect().width < 2) continue;
    const name = (e.ariaLabel || e.textContent || e.outerHTML).trim().slice(0, 40);
    if (![0.5, 0.05, 0.8].some((share) => isReached(e, share))) faults.push(`${name} is hidden`);
  }
  return faults;
}"""


def faults_at_each_width(page):
    found = {}
    page.mouse.move(0, 0)  # or a tooltip may open under it
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 760})
        # Streamlit, the tabs and the diagrams follow a new width some frames later.
        for _ in range(20):
            page.wait_for_timeout(100)
            if not (faults := page.evaluate(FAULTS)):
                break
        found |= {width: faults} if faults else {}
    return found


@pytest.fixture
def own(page):
    return Workbench(page.context.new_page())


def fork_at_the_last_call(bench):
    bench.tab("Model call")
    bench.press("Reply in its place, in a fork", until="paused at a model call")


def test_no_page_overflows_or_hides_a_control(own):
    page = own.page
    own.open("weather_agent").start().press("Continue", until="finished")
    fork_at_the_last_call(own)
    own.press("Continue", until="finished")
    found = {"Debugger": faults_at_each_width(page)}
    own.open("guarded_agent").start().press("Continue", until="interrupted")
    own.tab("Layers")
    found["Layers"] = faults_at_each_width(page)
    for name, ready in {
        "Gallery": ".gs-shelf",
        "Middleware": ".st-key-lab-bench [data-node]",
        "Builder": ".gs-builder .gs-lab-bar button",
        "Compare": ".gs-compare [data-node]",
        "Experiments": ".gs-experiments button",
        "Runs": ".gs-run",
        "Threads": ".gs-threads button",
    }.items():
        page.get_by_test_id("stTopNavLink").filter(has_text=name).click()
        expect(page.locator(ready).first).to_be_visible()
        found[name] = faults_at_each_width(page)
    assert {name: faults for name, faults in found.items() if faults} == {}


def test_a_phone_reaches_the_other_pages(own):
    page = own.page
    page.set_viewport_size({"width": 360, "height": 760})
    own.open("long_chat").press("Expand sidebar")
    page.get_by_role("link", name="Threads").click()
    expect(own.field("SQLite file or Postgres URL")).to_be_visible()


def test_the_split_is_dragged_and_remembered_and_a_side_fills_the_window(own):
    page = own.open("long_chat").page
    diagram, inspector = (page.get_by_role("region", name=n) for n in ("Diagram", "Inspector"))
    handle = page.get_by_role("separator", name="Width of the diagram")
    expect(handle).to_have_attribute("aria-valuenow", "25")
    handle.hover()
    page.mouse.down()
    page.mouse.move(683, 400)
    page.mouse.up()
    handle.press("ArrowRight")
    page.reload()
    expect(handle).to_have_attribute("aria-valuenow", "53")
    handle.dblclick()
    expect(handle).to_have_attribute("aria-valuenow", "25")
    for name, side, other in [("inspector", inspector, diagram), ("diagram", diagram, inspector)]:
        own.press(f"Widen the {name}")
        expect(other).to_be_hidden()
        assert side.bounding_box()["width"] > 1300
        own.press(f"Widen the {name}")


def test_forks_and_a_run_move_neither_the_inspector_nor_its_tabs(own):
    page = own.open("weather_agent").page
    expect(page.get_by_role("separator")).not_to_have_attribute("aria-valuenow", "50")

    def places():
        parts = [page.get_by_role("region", name="Inspector"), *page.get_by_role("tab").all()[:7]]
        boxes = [part.bounding_box() for part in parts]
        del boxes[-1]["width"]  # The last place is lent to whichever tab of More is in view.
        return boxes

    before = places()
    own.start().press("Continue", until="finished")
    fork_at_the_last_call(own)
    expect(page.get_by_role("navigation", name="Forks")).to_be_visible()
    for name in ("Usage", "Proof"):
        own.tab(name)
        assert places() == before
