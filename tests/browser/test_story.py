"""What a newcomer does, from the first page to the run found again."""

import pytest
from playwright.sync_api import expect

from bench.app import streamlit
from tests.browser.screens import go_to, run_row


@pytest.fixture
def own_app(tmp_path):
    """Started the plain way, with `streamlit run`, and ours to restart."""
    with streamlit("app.py", tmp_path) as server:
        yield server


def test_approve_a_refund_restart_and_find_the_run_again(own_app, bench, page):
    page.goto(own_app.url)
    page.get_by_role("link", name="Try guarded_agent").click()
    expect(bench.field("messages")).to_contain_text("B123")
    expect(page.locator("[data-node]")).to_have_count(8)

    bench.start().lit("PIIMiddleware[email].before_model")
    for following in ("SummarizationMiddleware.before_model", "model"):
        bench.press("Step")
        bench.lit(following)
    bench.press("Continue", until="interrupted")
    expect(bench.prompt).to_contain_text("May refund run?")
    expect(bench.prompt).not_to_contain_text("{'order_id'")
    expect(bench.panel).to_contain_text("[REDACTED_EMAIL]")
    bench.press("Approve", until="paused before")
    bench.tab("Trace")
    bench.press("Step")
    bench.lit("tools")
    where, run_id = bench.status.inner_text(), bench.run_id

    own_app.stop()
    outage = page.get_by_role("dialog").filter(has_text="Connection error")
    expect(outage).to_be_visible()
    own_app.start()
    expect(outage).to_be_hidden()

    # The tab that was left open reconnects, and must not repeat its last click.
    expect(page.get_by_role("tab", selected=True)).to_have_text("Messages")
    expect(bench.status).to_have_text(where)

    page.goto(f"{own_app.url}/runs")
    run_row(page, run_id).get_by_role("button", name="Open").click()
    expect(bench.status).to_have_text(where)
    bench.press("Continue", until="finished")
    expect(bench.panel.locator("[data-type=tool]")).to_contain_text("B123")
    go_to(page, "Runs")
    expect(run_row(page, run_id)).to_contain_text("finished")
    assert "Traceback" not in own_app.log.read_text()
