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
