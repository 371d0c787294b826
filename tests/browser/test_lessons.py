"""A learner's way through a lesson, a proof and the checks."""

import re

from playwright.sync_api import expect

from bench.app import graphstep
from tests.browser.screens import Workbench
from tests.providers.endpoint import Endpoint, Reply


def test_a_lesson_is_judged_by_the_run_and_leads_to_the_next(bench):
    bench.open("coupon_agent")
    panel = bench.tab("Lesson")
    bench.press("Begin the lesson", until="step 1")
    bench.press("2")
    expect(panel).to_contain_text("Not this time: 3.")
    bench.press("Next question")
    bench.press("Step", until="step 2")  # the learner wanders off
    bench.press("yes")
    expect(panel).to_contain_text("Right.")
    bench.press("Next question")
    bench.press("there is a way round")
    expect(panel).to_contain_text("You predicted 2 of 3.")
    expect(bench.node("tools")).to_have_attribute("data-mark", "bad")
    panel.get_by_role("link", name="Next: Stage 2").click()
    expect(bench.node("check_blacklist")).to_be_visible()
    expect(bench.tab("Lesson")).to_contain_text("Stage 2: the rule is an edge")


def test_a_proof_before_start_draws_its_bypass(bench, page):
    panel = bench.open("coupon_audited").tab("Proof")
    page.get_by_label("pass through").select_option("check_blacklist")
    bench.press("Prove")
    expect(panel).to_contain_text("Does not hold")
    expect(bench.node("reject")).to_have_attribute("data-mark", "bad")
    expect(page.locator("path.flowchart-link[data-mark=bad]")).to_have_count(4)
    page.get_by_label("Does every path to").select_option("send_coupon")
    bench.press("Prove")
    expect(panel).to_contain_text("Every path to send_coupon passes through check_blacklist")
    expect(page.locator("[data-mark=bad]")).to_have_count(0)


def test_checks_count_a_symptom_and_lead_to_its_moment(bench, page):
    bench.open("pitfall_mutation").start().press("Continue", until="finished")
    expect(page.get_by_role("tab", name="Checks")).to_have_text("Checks1")
    expect(bench.tab("Checks")).to_contain_text("llm changed messages in place")
    bench.press("Go to that moment")
    expect(page.get_by_role("tab", name="Changes")).to_have_attribute("aria-selected", "true")
    expect(bench.panel).to_contain_text("You answer questions about the weather.")


def test_a_reload_keeps_breakpoints_set_before_start_and_the_place_in_a_lesson(bench, page):
    bench.open("coupon_agent").node("tools").click()
    expect(page).to_have_url(re.compile("breakpoints="))
    page.reload()
    expect(page.get_by_role("tab", name="Breakpoints", include_hidden=True)).to_have_text(
        "Breakpoints1"
    )
    bench.tab("Lesson")
    bench.press("Begin the lesson", until="step 1")
    bench.press("2")
    expect(page).to_have_url(re.compile(r"lesson=\d+-0_"))
    page.reload()
    expect(bench.panel).to_contain_text("Not this time: 3.")
    bench.press("Next question")
    bench.press("yes")
    bench.press("Next question")
    bench.press("there is a way round")
    expect(bench.panel).to_contain_text("You predicted 2 of 3.")


def test_a_lesson_whose_graph_cannot_be_loaded_leads_on(bench, page):
    page.goto("/debugger?graph=broken&tab=lesson")
    page.get_by_role("link", name="Go on to the next: The one after").click()
    expect(bench.panel).to_contain_text("Lesson 2 of 2")


def test_a_bypass_through_an_empty_fan_out_is_explained_and_drawn_as_no_edge(bench, page):
    panel = bench.open("send").tab("Proof")
    bench.press("Prove")
    expect(panel).to_contain_text("The start may route nowhere")
    expect(panel.locator("li[data-no-edge]")).to_have_count(1)
    expect(page.locator("path.flowchart-link[data-mark=bad]")).to_have_count(0)


def choose_model(bench, endpoint):
    dialog = bench.page.get_by_role("dialog")
    bench.page.get_by_role("button", name="Model: offline").click()
    dialog.get_by_text("Custom", exact=True).click()
    for label, text in {"Base URL": endpoint.url, "Model": "big", "Key": "sk-the-first"}.items():
        dialog.get_by_label(label, exact=True).last.fill(text)
    bench.press("Use this model")
    expect(dialog).to_be_hidden()


def test_a_lesson_keeps_its_model_through_a_reload_a_refusal_and_a_restart(visit, tmp_path):
    with graphstep(tmp_path) as app, visit(app.url) as context, Endpoint() as endpoint:
        bench = Workbench(page := context.new_page())
        bench.open("weather_agent").tab("Lesson")
        bench.press("Begin the lesson", until="step 1")
        expect(page).to_have_url(re.compile(r"lesson=\d+-0-\w"))
        choose_model(bench, endpoint)
        expect(page).to_have_url(re.compile(r"lesson=\d+-0-(&|$)"))
        page.reload()

        endpoint.will(Reply(status=401), Reply(calls={"get_weather": {"city": "Shanghai"}}))
        bench.panel.get_by_role("button", name="tools").click()
        expect(bench.panel).to_contain_text("The model gave no answer, so nothing is judged.")
        bench.says("failed in model")
        bench.panel.get_by_role("button", name="tools").click()
        expect(bench.panel).to_contain_text("Right.")
        bench.press("Next question")
        expect(page).to_have_url(re.compile(r"lesson=\d+-1_0\.0-\w"))
        address = page.url

        page.goto("about:blank")
        app.stop()
        app.start()
        page.goto(address)
        expect(bench.button("Use these")).to_be_in_viewport(ratio=1)
        page.get_by_label("the model's key").fill("sk-given-again")
        bench.press("Use these")
        expect(bench.button("Step")).to_be_enabled()
        bench.press("4", until="finished")
        expect(bench.panel).to_contain_text("Right.")
        assert [each.key for each in endpoint.requests[2:]] == ["sk-given-again"]
