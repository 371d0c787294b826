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

    source = page.get_by_role("region", name="source")
    (fold := bench.panel.locator("summary", has_text="Source")).click()
    page.keyboard.press("i")
    expect(lit).to_have_text("tools_by_role")
    expect(current).to_contain_text("tools_by_role is about to")
    expect(source).to_be_hidden()
    fold.click()
    expect(current).to_contain_text("system prompt, by prompt")
    expect(bench.node("model")).to_contain_text("↓ tools_by_role")
    expect(source).to_contain_text("def tools_by_role")
    expect(bench.tab("Source").locator(".gs-source").first).to_contain_text("def tools_by_role")

    bench.tab("Layers")
    bench.press("Request…")
    bench.press("Fork with this")
    expect(bench.panel.get_by_role("alert")).to_contain_text("Nothing is changed yet")
    bench.field("System prompt").fill("Be brief.")
    bench.press("Fork with this")
    expect(current).to_contain_text("system prompt, by you")
    bench.press("Into", until="at Outer, going in")
    bench.press("Skip")
    expect(bench.panel).to_contain_text("Outer will not run")
    bench.press("Continue", until="paused at Inner")
    expect(current.locator("ins")).to_have_text("Be brief. [Inner]")
    bench.press("Into", until="before the model")
    bench.press("Raise…")
    expect(page.get_by_role("combobox", name="The error that")).to_be_focused()
    page.keyboard.press("Enter")
    expect(bench.panel).to_contain_text("you raised TimeoutError")
    bench.press("Step", until="failed in model")

    bench.panel.get_by_role("button", name="Inner let through TimeoutError").click()
    bench.press("Debug from here", until="at Inner, going out")
    bench.press("Result…")
    bench.field("What Inner answers").fill("All is well.")
    bench.press("Fork with this")
    expect(current).to_contain_text("you changed the result")
    bench.press("Continue", until="finished")
    expect(bench.tab("Messages")).to_contain_text("All is well.")


def test_the_page_is_busy_until_its_panels_come_and_a_click_on_the_old_ones_is_answered(
    bench, page
):
    bench.open("custom_middleware").start()
    bench.tab("Breakpoints").get_by_label("when a layer").select_option("any layer")
    page.get_by_label("What the layer does").select_option("changes the prompt")
    bench.press("Add a layer breakpoint")
    bench.press("Continue", until="paused at prompt")
    bench.press("Into", until="tools_by_role, going in")
    held, root = [], page.locator(".gs-bench")
    page.route("**/workbench/panels", lambda route: held.append(route))
    with page.expect_request("**/workbench/panels"):
        bench.button("Into").click()
    expect(root).to_have_attribute("aria-busy", "true")
    bench.button("Skip").click()
    expect(bench.prompt.get_by_role("alert")).to_contain_text("That was not done")
    expect(root).to_have_attribute("aria-busy", "false")
    page.unroute("**/workbench/panels")
    bench.press("Skip")
    expect(bench.panel).to_contain_text("will not run")
    expect(page.get_by_role("alert")).to_have_count(0)
