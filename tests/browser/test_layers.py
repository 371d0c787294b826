"""The Layers tab."""

from playwright.sync_api import expect


def test_walking_through_a_call_one_layer_at_a_time(bench, page):
    bench.open("production_stack")
    expect(bench.tab("Layers").get_by_role("row", name="ToolRetry")).to_have_text("ToolRetry 2")
    bench.start().press("Continue", until="finished")
    bench.press("Previous call")
    expect(bench.panel).to_contain_text("Tool call: get_weather")

    lit, current = page.locator("[data-lit] > span"), page.locator("[data-beat][aria-current]")
    expect(lit).to_have_text("PII[email]")
    bench.press("Next layer")
    expect(lit).to_have_text("ToolRetry")
    for _ in range(3):
        page.keyboard.press("]")
    expect(current).to_contain_text("swallowed TimeoutError")
    expect(lit).to_have_text("ToolError")

    bench.press("Previous call")
    bench.panel.get_by_role("button", name="Summarization changed messages").click()
    expect(current.locator("ins")).to_contain_text("customer@example.com")

    bench.open("sequence")
    expect(page.get_by_role("tab", name="Layers")).to_have_count(0)


def test_stepping_into_layers_and_changing_things_there(bench, page):
    bench.open("custom_middleware").start()
    bench.tab("Breakpoints").get_by_label("when a layer").select_option("any layer")
    page.get_by_label("What the layer does").select_option("changes the prompt")
    bench.press("Add a layer breakpoint")
    bench.press("Continue", until="paused at prompt")
    lit, current = page.locator("[data-lit] > span"), page.locator("[data-beat][aria-current]")
    expect(current.locator("ins")).to_have_text("You help a manager with orders.")

    page.keyboard.press("i")
    expect(lit).to_have_text("tools_by_role")
    expect(current).to_contain_text("system prompt, by prompt")
    expect(bench.node("model")).to_contain_text("↓ tools_by_role")
    expect(page.get_by_role("region", name="source")).to_contain_text("def tools_by_role")
    expect(bench.tab("Source").locator(".gs-source").first).to_contain_text("def tools_by_role")

    bench.tab("Layers")
    bench.press("Request…")
    bench.press("Fork with this")
    expect(bench.panel.get_by_role("alert")).to_contain_text("Nothing is changed yet")
    bench.field("System prompt").fill("Be brief.")
    bench.press("Fork with this")
    expect(current).to_contain_text("system prompt, by you")
    bench.press("Into", until="at Outer, going in")
    expect(bench.panel).to_contain_text("Outer is about to get the request")
    bench.press("Skip")
    expect(bench.panel).to_contain_text("Outer will not run")
    bench.press("Continue", until="paused at Inner")
    expect(current.locator("ins")).to_have_text("Be brief. [Inner]")
    bench.press("Into", until="before the model")
    expect(bench.panel).not_to_contain_text("Inner is about to get the request")
    bench.press("Raise…")
    expect(page.get_by_role("combobox", name="The error that")).to_be_focused()
    page.keyboard.press("Enter")
    expect(bench.panel).to_contain_text("you raised TimeoutError")
    bench.press("Step", until="failed in model")

    bench.panel.get_by_role("button", name="Inner let through TimeoutError").click()
    expect(current.get_by_role("button", name="Inner let through TimeoutError")).to_be_visible()
    bench.press("Debug from here", until="at Inner, going out")
    expect(bench.button("Result…")).to_be_enabled()
    bench.press("Result…")
    bench.field("What Inner answers").fill("All is well.")
    bench.press("Fork with this")
    expect(current).to_contain_text("you changed the result")
    bench.press("Continue", until="finished")
    expect(bench.tab("Messages")).to_contain_text("All is well.")
