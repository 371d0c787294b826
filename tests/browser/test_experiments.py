"""The Experiments page, from a preset to a row in the debugger."""

import re
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.browser.test_builder import builder  # noqa: F401 (a fixture)
from tests.providers.endpoint import Endpoint


def button(page, name):
    return page.get_by_role("button", name=name)


def finished(page, runs, word="runs"):
    expect(page.get_by_role("status")).to_contain_text(f"finished {runs} {word}")


def score(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=name))


def test_a_preset_is_counted_drawn_opened_found_again_and_deleted(page, bench):
    page.goto("/experiments")
    button(page, "A graph against an agent").click()
    finished(page, 30)
    expect(page.get_by_role("note")).to_contain_text("say nothing about real models")
    expect(score(page, re.compile("^As expected"))).to_contain_text(
        re.compile(r"15 of 15.*10 of 15", re.S)
    )

    page.get_by_role("tab", name="Paths").click()
    expect(bench.node("reject")).to_have_attribute("data-visits", "15")
    bench.node("tools").click()
    expect(page.get_by_text("Rows with a run where")).to_contain_text("ran tools is true: 3")
    button(page, "Show all").click()
    page.get_by_role("radio", name="Not as expected").click()
    expect(button(page, "Open line")).to_have_count(10)
    address = page.url

    button(page, "Open line 4, B, run 2").click()
    bench.says("finished")
    page.get_by_role("tab", name="Messages").click()
    expect(bench.panel).to_contain_text("Sent a coupon worth 50 to U666")

    page.go_back()
    expect(button(page, "Open line")).to_have_count(10)

    page.goto(address)
    finished(page, 30)
    expect(button(page, "Start 30 runs")).to_be_enabled()
    button(page, "All experiments").click()
    stored = page.get_by_role("listitem").filter(has_text="A graph against an agent")
    button(stored, "Delete").click()
    button(stored, "Delete for good").click()
    expect(stored).to_have_count(0)


def test_a_spreadsheets_file_is_run_cancelled_and_downloaded(page):
    def upload(text):
        file = {"name": "people.csv", "mimeType": "text/csv", "buffer": text.encode("utf-8-sig")}
        page.get_by_label("Open a file").set_input_files(file)

    page.goto("/experiments?graph=coupon")
    upload("name\nAnn\n")
    expect(page.get_by_role("alert")).to_contain_text("No column of people.csv is an input")
    upload("People\nUser ID;Amount\n007;1.000\n=1+1<img src=//127.0.0.1:9/x>;5\n")
    expect(page.get_by_role("alert")).to_contain_text("1.000 could be 1 or 1000")
    page.get_by_role("radio", name="comma").click()
    button(page, "Start 2 runs").click()
    finished(page, 2)
    page.get_by_label("Count by").select_option("result")
    expect(score(page, "Sent a coupon worth 1000 to 007.")).to_be_visible()
    expect(score(page, "<img src")).to_be_visible()

    button(page, "Download").click()
    with page.expect_download() as download:
        button(page, "CSV").click()
    assert "\n'=1+1<img" in download.value.path().read_text(encoding="utf-8-sig")

    page.get_by_label("Times each").fill("1000")
    button(page, "Start 2,000 runs").click()
    button(page, "Cancel").click()
    expect(page.get_by_role("status")).to_contain_text(re.compile(r"cancelled \d+ of 2,000"))
    expect(button(page, "Run the rest")).to_be_visible()


def test_a_paid_model_is_not_called_before_the_number_of_runs_is_agreed(visit, app):
    # A browser of its own, since the choice of model outlasts a page.
    with visit() as context, Endpoint() as endpoint:
        page = context.new_page()
        page.goto(f"{app.url}/experiments?graph=weather_agent")
        expect(page.get_by_label("Graph A")).to_be_visible()
        button(page, "Model: offline").click()
        dialog = page.get_by_role("dialog")
        dialog.get_by_text("Custom", exact=True).click()
        dialog.get_by_label("Base URL").fill(endpoint.url)
        dialog.get_by_label("Model", exact=True).last.fill("big")
        button(dialog, "Use this model").click()
        expect(button(page, "Model: big")).to_be_visible()

        button(page, "Paste").click()
        page.get_by_label("Pasted table").fill("Messages\nHello\nHi, you\n")
        button(page, "Use this table").click()
        button(page, "Compare with another").click()
        button(page, "Start 4 runs").click()
        expect(page.get_by_role("alertdialog")).to_contain_text("4 runs. Each may call big")
        assert not endpoint.requests
        button(page, "Make 4 runs").click()
        finished(page, 4)
        expect(score(page, "Hello from the endpoint.")).to_be_visible()
        expect(page.get_by_role("note")).to_have_count(0)
        assert len(endpoint.requests) == 4


def test_a_category_column_is_matched_with_its_field_and_stays_after_a_reload(page):
    page.goto("/experiments")
    page.get_by_label("Graph A").select_option(label="triage")  # The sample's B and table go.
    button(page, "Paste").click()
    page.get_by_label("Pasted table").fill("Ticket,Team\nI was charged twice.,Billing\n")
    button(page, "Use this table").click()
    button(page, "Start 1 run").click()
    finished(page, 1, "run")
    page.get_by_label("Expected").select_option("Team")
    expect(score(page, re.compile("^As expected"))).to_contain_text("100%")
    page.reload()
    expect(score(page, re.compile("^As expected"))).to_contain_text("100%")
    expect(page.get_by_label("Count by")).to_have_value("category")

    first = page.url
    button(page, "Start 1 run").click()
    page.wait_for_url(lambda url: url != first)
    finished(page, 1, "run")
    expect(score(page, re.compile("^As expected"))).to_contain_text("100%")


def test_a_model_call_and_a_stored_run_become_rows(page, bench):
    bench.open("weather_agent").start().press("Continue", until="finished")
    run = parse_qs(urlsplit(page.url).query)["run"][0]
    button(bench.tab("Model call"), "Add as a row").click()
    expect(page.get_by_text("Line 1 is call 2 of")).to_be_visible()
    page.get_by_role("link", name="Runs").click()
    page.locator(f'[data-action="add_as_row"][value="{run}"]').click()
    expect(page.get_by_text("Line 2 is the input of")).to_be_visible()
    button(page, "Start 2 runs").click()
    finished(page, 2)
    # The first row already has its tool's result, so it needs one call where the second needs two.
    expect(score(page, re.compile("^Model calls"))).to_contain_text("in all 3")
    page.goto("/experiments")  # The experiment has the rows now, so the form is empty again.
    expect(page.get_by_text("Or press Add as a row")).to_be_visible()


def test_added_rows_outlast_a_reload_and_a_second_tab_until_they_are_discarded(page, bench):
    run = bench.open("coupon").start().run_id
    adding, table = f"/experiments?add={run}", page.get_by_role("figure")
    page.goto(adding)
    expect(table).to_contain_text("1 row")
    with page.context.new_page() as other:
        other.goto(adding)
        expect(other.get_by_role("figure")).to_contain_text("2 rows")
    page.get_by_role("link", name="Runs").click()
    page.locator(f'[data-action="add_as_row"][value="{run}"]').click()
    expect(page.get_by_text("Line 3 is the input of")).to_be_visible()
    expect(page).not_to_have_url(re.compile("add="))
    page.reload()
    expect(table).to_contain_text("3 rows")
    button(page, "Discard").click()
    expect(table).to_have_count(0)
    page.reload()
    expect(page.get_by_text("Or press Add as a row")).to_be_visible()


def test_a_draft_can_be_picked(page, builder):  # noqa: F811
    builder.open("start=coupon").select("reject")
    builder.type("Value", '"Not today."')
    expect(page).to_have_url(re.compile("draft="))
    page.goto("/experiments?graph=coupon")
    latest = page.locator('optgroup[label="Drafts"] option').first
    page.get_by_label("Graph A").select_option(latest.get_attribute("value"))
    button(page, "Paste").click()
    page.get_by_label("Pasted table").fill("user_id,amount,expected_result\nU666,5,Not today.\n")
    button(page, "Use this table").click()
    button(page, "Start 1 run").click()
    expect(score(page, re.compile("^As expected"))).to_contain_text("100%")
    expect(
        page.get_by_role("heading", name=re.compile(r"^coupon \(draft \w{4}\)$"))
    ).to_be_visible()
