"""Breaking at a line, stepping, and the frames and console, in the Source tab."""

from playwright.sync_api import expect


def test_from_a_click_beside_a_line_to_the_post_mortem(bench, page):
    source = bench.open("checkout").tab("Source")
    here, variables = source.locator("[aria-current]"), source.get_by_label("Variables")
    console = bench.field("Python to run in this frame")
    bench.press("Breakpoint on line 25")
    expect(bench.button("Breakpoint on line 25")).to_have_attribute("aria-pressed", "true")

    bench.start().press("Continue", until="paused in price, line 25")
    expect(here).to_contain_text("total = with_tax(subtotal)")
    expect(variables).to_contain_text("<b>item 1</b>")
    expect(variables).to_contain_text("api_key <secret>")
    console.fill("subtotal / 2")
    bench.press("Watch")
    expect(variables).to_contain_text("90.0")

    bench.press("Step line", until="paused in with_tax, line 15")
    expect(variables).to_contain_text("subtotal is not set here")
    console.fill("rate = 0.5; amount * rate")
    console.press("Enter")
    expect(source.get_by_role("log")).to_contain_text("90.0")
    expect(console).to_be_focused()
    expect(bench.prompt).to_contain_text("The console was used")
    source.get_by_role("radio", name="price").click()
    expect(here).to_contain_text("total = with_tax(subtotal)")
    bench.press("Out", until="paused in price, line 26")
    expect(variables).to_contain_text("270.0")
    page.keyboard.press("l")
    bench.says("paused in route, line 30")

    bench.tab("State")
    bench.press("Continue", until="failed in share")
    bench.press("Inspect")
    expect(here).to_contain_text('state["total"] / people')
    expect(variables).to_contain_text("people")
