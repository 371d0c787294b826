"""The playground, from a changed prompt to a fork and its comparison."""

from playwright.sync_api import expect


def test_a_prompt_is_tried_used_in_a_fork_and_compared(bench, page):
    bench.open("weather_agent").start().press("Continue", until="finished")
    source = bench.run_id
    bench.tab("Model call")
    bench.press("Previous")
    expect(bench.panel).to_contain_text("Call 1 of 2")
    bench.press("Open in the playground")
    prompt = page.get_by_role("textbox", name="System prompt")
    prompt.fill(prompt.input_value() + "\nAnswer <b>kindly</b>.")
    page.get_by_label("How many times").select_option("5")
    bench.press("Send request")
    first = page.get_by_role("region", name="Variant 1")
    expect(first).to_contain_text("calls get_weather 5 of 5 times")
    expect(first).to_contain_text("Answer <b>kindly</b>.")
    own = page.get_by_role("region", name="In the run")
    assert own.bounding_box()["y"] == first.bounding_box()["y"]
    bench.says("finished")

    bench.panel.get_by_text("Model and settings").click()
    page.get_by_role("textbox", name="Settings").fill("{")
    bench.press("Send request")
    expect(bench.panel.get_by_role("alert")).to_contain_text("not valid JSON")
    page.get_by_role("textbox", name="Settings").fill("{}")
    bench.panel.get_by_text("1 tool", exact=True).click()
    page.get_by_role("checkbox", name="get_weather").uncheck()
    bench.press("Send request")
    second = page.get_by_role("region", name="Variant 2")
    expect(second).to_contain_text("answers 5 of 5 times")

    first.get_by_role("button", name="Use this prompt from here on").click()
    bench.says("paused before model")
    expect(bench.panel).to_contain_text("To keep it, change the code")
    bench.press("Continue", until="finished")
    page.goto(f"/compare?a={source}&b={bench.run_id}")
    expect(page.get_by_label("Difference in the request")).to_contain_text("kindly")

    page.goto(f"/debugger?run={source}")
    bench.says("finished")
    bench.tab("Model call")
    bench.press("Previous")
    expect(bench.panel).to_contain_text("Call 1 of 2")
    bench.press("Open in the playground")
    second.get_by_role("button", name="Go on with this reply").first.click()
    expect(bench.panel).to_contain_text("Call 1 of 1")
    expect(bench.panel).to_contain_text("typed")
