"""The app without a mouse, and as axe-core judges it in both themes."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.screens import Workbench, go_to

_VIOLATIONS = """async options => (await axe.run({ ...options, resultTypes: ["violations"] }))
    .violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 200)}`))"""
_AT_REST = "() => !document.getAnimations().some(each => each.transitionProperty)"


def tab_to(page, locator, key="Tab"):
    expect(locator).to_be_visible()
    for _ in range(60):
        if locator.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press(key)
    raise AssertionError(f"{key} does not reach {locator}")


def test_a_run_is_stepped_answered_and_forked_by_keyboard_alone(bench, page):
    press = bench.open("guarded_agent").page.keyboard.press
    tab_to(page, bench.node("PIIMiddleware[email].before_model"))
    for key in ("Tab", "Tab", "Enter"):
        press(key)
    expect(bench.node("model")).to_be_checked()
    tab_to(page, bench.button("Start"), "Shift+Tab")
    press("Enter")
    bench.says("step 1")
    tab_to(page, bench.button("Continue"))
    press("Enter")
    bench.says("paused before model")
    press("Enter")

    # Continue is disabled now. The focus goes to the question, where Enter decides nothing.
    expect(page.get_by_role("form", name="Question 1")).to_be_focused()
    press("Enter")
    tab_to(page, bench.button("Approve"))
    press("Enter")
    expect(page.get_by_role("region", name="Inspector")).to_be_focused()
    tab_to(page, bench.timeline)
    press("Home")
    bench.says("at the start")
    tab_to(page, bench.button("More actions"))
    for key in ("Enter", "ArrowDown", "Escape"):
        press(key)
    expect(page.get_by_role("menu")).to_have_count(0)
    expect(bench.button("More actions")).to_be_focused()
    press("k")
    expect(bench.button("Fork")).to_be_focused()
    press("Enter")
    bench.says("paused before PIIMiddleware[email].before_model")
    expect(page.locator(".gs-bench :focus")).to_be_visible()


def test_axe_finds_nothing_serious_on_the_main_screens(page, request):
    request.addfinalizer(lambda: page.emulate_media(color_scheme="light"))
    bench, found, schemes = Workbench(page), [], ["light", "dark"]

    def judge(ready):
        expect(ready).to_be_visible()
        for scheme in schemes:
            page.emulate_media(color_scheme=scheme)
            expect(page.locator(".stApp")).to_have_css("color-scheme", scheme)
            page.wait_for_function(_AT_REST)
            options = {"runOnly": ["color-contrast"]} if scheme == "dark" else {}
            found.extend(f"{page.url} {scheme} {e}" for e in page.evaluate(_VIOLATIONS, options))
        schemes.reverse()  # a change of theme is slow, so the next screen begins in this one

    bench.open("guarded_agent").start().press("Continue", until="interrupted")
    page.evaluate(Axe().axe_script)
    judge(bench.button("Approve"))
    judge(bench.tab("Trace").get_by_role("table"))
    bench.tab("State")
    bench.press("Fork here")
    bench.press("Fork", until="paused")
    judge(bench.value("messages"))
    bench.open("custom_middleware").start().press("Into", until="at Outer")
    page.evaluate(Axe().axe_script)
    judge(bench.button("Skip"))
    bench.open("nested")
    page.evaluate(Axe().axe_script)
    expect(bench.button("Fold inner")).to_be_visible()
    found += page.evaluate(_VIOLATIONS, {"runOnly": ["nested-interactive"]})
    for name, ready in {
        "Compare": page.get_by_role("table", name="Totals"),
        "Runs": bench.button("Open").first,
        "Middleware": bench.node("model"),
        "Builder": bench.button("Connect"),
        "Experiments": page.get_by_text("One run is an anecdote"),
        "Threads": page.get_by_label("SQLite file"),
    }.items():
        go_to(page, name)
        judge(ready)
    go_to(page, "Gallery")
    page.get_by_label("Search the graphs").fill("coupon")
    expect(page.get_by_role("link", name="One node")).to_have_count(0)
    judge(page.get_by_role("link", name="A coupon behind a check"))
    assert not found, "\n".join(found)
