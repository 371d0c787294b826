"""Inputs, questions and failures."""

import json

from playwright.sync_api import expect

from tests.browser.project.awkward import HOSTILE


def test_a_mistake_is_explained_beside_its_field_and_nothing_typed_is_lost(bench):
    bench.open("coupon")
    bench.field("user_id").fill("U777")
    bench.field("amount").fill("fifty")
    bench.tab("State")
    bench.press("Start")
    expect(bench.panel.get_by_role("alert")).to_contain_text("number")
    expect(bench.field("user_id")).to_have_value("U777")
    bench.field("amount").fill("7")
    bench.press("Show as JSON")
    box = bench.field("Input as JSON")
    assert json.loads(box.input_value()) == {"user_id": "U777", "amount": 7}
    box.fill('{"user_id": "U777",}')
    bench.press("Start")
    expect(bench.panel.get_by_role("alert")).to_contain_text("line 1")
    expect(box).to_have_value('{"user_id": "U777",}')
    bench.says("ready")


def test_a_failure_gets_a_post_mortem(bench):
    bench.open("coupon").page.get_by_role("radio", name="No amount").click()
    expect(bench.field("amount")).to_have_value("")
    bench.start().press("Continue", until="failed in send_coupon")
    expect(bench.node("send_coupon")).to_have_attribute("data-state", "failed")
    expect(bench.prompt).to_contain_text("send_coupon raised KeyError")
    expect(bench.prompt).to_contain_text("coupon.py, line")
    traceback = bench.prompt.get_by_text("most recent call last")
    expect(traceback).to_be_hidden()
    bench.prompt.get_by_text("Traceback", exact=True).click()
    expect(traceback).to_be_visible()


def test_retry(bench):
    bench.open("flaky").start().press("Step", until="failed in call")
    bench.press("Retry", until="finished")


def test_a_follow_up_goes_on_with_the_same_conversation(bench):
    bench.open("weather_agent").start().press("Continue", until="finished")
    expect(bench.panel.get_by_role("article")).to_have_count(4)
    bench.field("Follow-up").fill("And the weather in Beijing?")
    bench.press("Back", until="looking at the past")
    expect(bench.prompt).to_be_hidden()
    bench.press("Return to the present")
    bench.press("Send", until="finished · 6 steps")
    expect(bench.panel.get_by_role("article")).to_have_count(8)
    expect(bench.tab("Model call")).to_contain_text("Call 4 of 4")
    expect(bench.panel).to_contain_text("rule-based, not a real model")
    expect(bench.panel).to_contain_text("2 new since this agent’s call 3")
    expect(bench.panel).not_to_contain_text("Shanghai")
    bench.press("Show the whole request")
    expect(bench.panel).to_contain_text("Shanghai")


def test_edit_reject_and_respond(bench):
    def decide(button, box, text):
        bench.field(box).fill(text)
        bench.press(button, until="paused before")
        bench.press("Continue", until="finished")
        return bench.panel.locator("[data-type=tool]")

    def ask():
        bench.start().press("Continue", until="interrupted")

    bench.open("guarded_agent")
    ask()
    bench.press("Edit")
    edited = bench.field("Arguments as JSON").input_value().replace("99", "12")
    expect(decide("Run with these arguments", "Arguments as JSON", edited)).to_contain_text("12")
    ask()
    expect(decide("Reject", "Message to the model", "Too much")).to_contain_text("Too much")
    ask()
    bench.press("Respond")
    expect(bench.prompt.get_by_role("alert")).to_contain_text("Type the reply")
    expect(decide("Respond", "Message to the model", "Paid in cash")).to_contain_text("in cash")


def test_several_questions_are_sent_together(bench):
    bench.open("two_questions").start().press("Continue", until="interrupted")
    first, second = (bench.page.get_by_role("form", name=f"Question {n}") for n in (1, 2))
    second.get_by_role("textbox").fill("40")
    first.get_by_role("textbox").fill("2")
    first.get_by_role("button", name="Answer as JSON").click()
    expect(bench.prompt).to_contain_text("1 of 2 decided")
    second.get_by_role("button", name="Answer as text").click()
    bench.says("finished")
    expect(bench.value("n")).to_have_text("42")


def test_hostile_text_stays_text_everywhere(bench):
    def shows_as_text(part):
        expect(part).to_contain_text("<b>bold</b> {{ 1 }}")
        expect(bench.page.get_by_test_id("stMain").locator("img, b:text-is('bold')")).to_have_count(
            0
        )

    bench.open("hostile").field("messages").fill(HOSTILE)
    bench.start().press("Step", until="step 2")
    shows_as_text(bench.panel)
    shows_as_text(bench.tab("Changes"))
    bench.press("Step", until="interrupted")
    shows_as_text(bench.prompt)
    bench.field("Answer").fill(HOSTILE)
    bench.press("Answer as text", until="failed in ask")
    shows_as_text(bench.prompt)
    shows_as_text(bench.tab("Trace"))
    bench.press("Ask again", until="interrupted")


def test_secrets_are_asked_for_again_once_the_worker_has_gone(app, bench):
    bench.open("with_secret").page.get_by_label("api_key").fill("hunter2")
    bench.start().press("Step", until="step 2")
    for worker in app.processes()[1:]:
        worker.kill()
    bench.page.reload()
    expect(bench.prompt).to_contain_text("needs its secrets again")
    expect(bench.button("Step")).to_be_disabled()
    bench.page.get_by_label("context.api_key").fill("four")
    bench.press("Use these")
    bench.press("Step", until="finished")
    expect(bench.value("n")).to_have_text("5")
