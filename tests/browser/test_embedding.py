from playwright.sync_api import expect

from bench.app import streamlit


def test_a_page_and_a_tab_extend_the_workbench(bench, page, problems, tmp_path):
    with streamlit("tests/browser/embedding_app.py", tmp_path) as server:
        page.goto(server.url)
        expect(page.locator(".gs-workbench")).to_have_css("height", "680px")
        expect(page.get_by_role("tab", name="State")).to_be_visible()
        expect(page.get_by_role("tab", name="Tally")).to_have_count(0)
        bench.start().tab("Tally")
        bench.press("Count")
        bench.press("Step", until="step 2")  # through Streamlit: this app has no direct route
        assert "/workbench/stage" in problems.pop()
        page.get_by_text("Mark it").click()
        expect(bench.node("reject")).to_contain_text("new")
        expect(page.locator(".gs-label[data-mark=bad]")).to_have_text("1×")
        expect(page.locator("path[data-mark=bad]")).to_have_count(1)
        bench.tab("State")
        expect(page.locator("[data-mark=bad]")).to_have_count(0)
