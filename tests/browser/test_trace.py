"""Finding the sub-agent that loops, and following one."""

import re

from playwright.sync_api import expect


def agent(page, topic):
    return page.locator("[data-span=agent]", has_text=f"Search for {topic}")


def test_follow_one_researcher_and_then_find_the_loop(bench, page):
    bench.open("research_team").start().tab("Trace")
    for started in range(3):
        page.get_by_role("button", name=re.compile(r"^research \{")).first.click()
        expect(page.locator("[data-span=agent]")).to_have_count(started + 1)

    agent(page, "wind").get_by_role("button", name="Follow").click()
    expect(page.locator("[data-span=agent]")).to_have_count(1)
    for step in range(2, 5):
        bench.press("Step", until=f"step {step}")
    expect(page.locator("[data-span=tool]")).to_contain_text('{"query": "wind power"}')
    expect(bench.tab("Messages")).to_contain_text("Turbines at sea")
    expect(bench.timeline).to_have_attribute("max", "3")
    bench.press("Show all")

    bench.press("Continue", until="finished")
    bench.tab("Trace")
    expect(agent(page, "tidal")).to_contain_text("search ×8")
    expect(page.locator("[data-span=repeat]")).to_contain_text("×8")
    page.get_by_label("Find in the trace").fill("fifth")
    page.get_by_label("Show", exact=True).select_option("tool:search")
    expect(bench.panel).to_contain_text("1 match")
    page.locator("[data-span=tool]").get_by_role("button").click()
    bench.says("past")
    expect(bench.tab("Model call")).to_contain_text("Search for solar power")
    expect(bench.tab("Messages")).to_contain_text("a fifth of sunlight")

    expect(bench.tab("Checks")).to_contain_text("Search for tidal power")
    bench.press("Go to that moment")
    expect(page.locator(".gs-trace [aria-current]")).to_contain_text("tidal power")
