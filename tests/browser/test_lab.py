"""The Middleware page, in a few long stories."""

import json
import re
import zipfile

import pytest
from playwright.sync_api import expect

from graphstep.features.codegen.files import STACK
from tests.browser.screens import Workbench, go_to, run_row


class Lab:
    def __init__(self, page):
        self.page = page
        self.bench = Workbench(page)
        self.button = self.bench.button
        self.composer = page.get_by_role("complementary", name="Composer")
        self.checks = page.get_by_role("region", name="Checks")
        self.rows = page.locator(".gs-lab-name b")
        self.main = page.locator(".gs-lab-main")
        self.toast = page.locator(".gs-lab-toast")

    def open(self, query):
        self.page.goto(f"/middleware?{query}")
        expect(self.bench.node("model")).to_be_visible()
        expect(self.composer).to_be_visible()
        return self

    def tab(self, name):
        tab = self.page.locator(".gs-lab").get_by_role("tab", name=name)
        tab.click()
        expect(tab).to_have_attribute("aria-selected", "true")

    def switch(self, name):
        return self.composer.get_by_role("switch", name=name, exact=True)

    def type(self, label, text):
        self.composer.get_by_label(label, exact=True).fill(text)
        self.page.keyboard.press("Tab")

    def check(self, code):
        return self.checks.get_by_role("article", name=code)

    def pick(self, name):
        self.page.get_by_role("button", name="Open a preset").click()
        self.page.locator("#gs-lab-open").get_by_role("button", name=name).first.click()

    def export(self, what, folder):
        self.button("Export").click()
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=what).click()
        download.value.save_as(file := folder / download.value.suggested_filename)
        return file


@pytest.fixture
def lab(page):
    return Lab(page)


def test_a_switch_draws_its_diagram_without_waiting_for_streamlit(page):
    page = page.context.new_page()
    lab, held, is_holding = Lab(page), [], False

    def relay(socket):
        server = socket.connect_to_server()
        socket.on_message(
            lambda message: held.append((server, message)) if is_holding else server.send(message)
        )

    page.route_web_socket(re.compile("/_stcore/stream"), relay)
    # A busy machine must not make the page give up on the short way.
    page.add_init_script("AbortSignal.timeout = () => new AbortController().signal")
    node = lab.open("preset=plain").bench.node("SummarizationMiddleware.before_model")
    lab.tab("Catalogue")
    expect(page.locator("[data-waiting]")).to_have_count(0)
    is_holding = True
    lab.switch("Summarization").click()
    expect(node).to_be_visible()
    expect(node).not_to_contain_text("new")
    is_holding = False
    for server, message in held:
        server.send(message)
    expect(node).to_contain_text("new")

    lab.switch("Summarization").dblclick()
    lab.switch("PII").click()
    expect(page.locator(".gs-canvas [data-node^=PII]").first).to_contain_text("new")
    expect(node).to_be_visible()

    page.route("**/foresee", lambda route: route.fulfill(body="cut off"))
    lab.switch("Summarization").click()
    expect(node).to_have_count(0)


def test_compose_reorder_fix_and_run(lab, page):
    bench = lab.open("preset=plain").bench
    bench.field("messages").fill("I am ada@example.com. What is the weather in Paris?")
    lab.tab("Catalogue")
    for name in ("PII", "ToolRetry", "Summarization"):  # with no waiting in between
        lab.switch(name).click()
    expect(bench.node("SummarizationMiddleware.before_model")).to_contain_text("new")
    expect(bench.node("tools")).to_contain_text("2 wraps")
    lab.tab("Stack")
    expect(lab.rows).to_have_text(["PII[email]", "ToolRetry", "Summarization"])
    expect(lab.checks).to_contain_text("No findings")

    lab.button("Move PII[email]").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect(bench.node("PIIMiddleware[email].before_model")).to_contain_text("moved")
    expect(lab.button("Move PII[email]")).to_be_focused()
    lab.check("pii-after-summary").get_by_role("button", name="Fix").click()
    expect(lab.rows).to_have_text(["ToolRetry", "PII[email]", "Summarization"])
    expect(lab.checks).to_contain_text("No findings")
    lab.button("Move Summarization").drag_to(lab.composer.get_by_role("tab", name="Stack"))
    expect(lab.check("pii-after-summary")).to_be_visible()
    expect(lab.rows).to_have_text(["Summarization", "ToolRetry", "PII[email]"])

    # A mistake is told at its field, and the last good agent stays.
    lab.rows.last.click()
    lab.type("Pattern", "(a+)+$")
    expect(lab.composer.get_by_role("alert")).to_contain_text("could freeze")
    expect(bench.node("PIIMiddleware[email].before_model")).to_be_visible()
    lab.button("Share").click()
    expect(page.locator("#gs-share")).to_contain_text("Mend the marked field first")
    expect(lab.button("Copy link")).to_have_count(0)
    page.keyboard.press("Escape")
    lab.button("Undo").click()
    expect(lab.composer.get_by_label("Pattern")).to_have_value("")
    lab.composer.get_by_label("Strategy").select_option("hash")
    expect(lab.composer.get_by_role("listitem").last.locator("small").first).to_have_text("hash")

    # What was typed before all that is what runs, and the run reopens from anywhere.
    bench.start().press("Continue", until="finished")
    expect(bench.tab("Messages")).to_contain_text(re.compile("<email_hash:.*Paris"))
    run_id = bench.run_id
    lab.tab("Hooks")
    expect(lab.main.get_by_role("row", name="ToolRetry")).to_have_text(re.compile(r"Retry\s*1\s*$"))
    lab.tab("Python")
    expect(lab.main).to_contain_text('PIIMiddleware("email", strategy="hash")')
    page.reload()
    bench.says("finished")
    expect(lab.rows).to_have_count(3)
    go_to(page, "Runs")
    run_row(page, run_id).get_by_role("button", name="Open").click()
    bench.says("finished")
    expect(bench.node("SummarizationMiddleware.before_model")).to_be_visible()


def test_see_a_finding_happen_and_explore_the_orders(lab, page):
    lab.open("preset=dead_retry").check("retry-shadowed").get_by_text("Show it happening").click()
    lab.bench.says("finished")
    expect(page.locator(".gs-walk [aria-current]")).to_contain_text("swallowed TimeoutError")
    page.reload()
    fault = page.get_by_role("note", name="Simulated fault")
    expect(fault).to_contain_text("get_weather times out for 2 tries of each call")
    lab.bench.start()
    expect(fault).to_be_hidden()
    lab.bench.press("Continue", until="finished")
    expect(lab.check("retry-shadowed")).to_contain_text('set on_failure="error" on ToolRetry')

    lab.tab("Orders")
    lab.button("Try every order").click()
    pairs, outcomes = (page.get_by_role("region", name=name) for name in ("Pairs", "Outcomes"))
    expect(pairs).to_contain_text(
        re.compile(r"ToolRetry first yours\s*1 try.*\s*ToolError first\s*3")
    )
    expect(outcomes).to_contain_text("2 outcomes")
    pairs.get_by_role("button", name="Compare").click()
    page.wait_for_url(re.compile(r"/compare\?a=\w+&b=\w+"))
    go_to(page, "Middleware")
    outcomes.get_by_role("button", name="Use this order").click()
    expect(lab.rows).to_have_text(["ToolError", "ToolRetry"])

    lab.button("Run again and compare").click()
    expect(lab.main.get_by_role("list", name="After").filter(has_text="try 3")).to_be_visible()
    lab.button("Breakpoint on ToolRetry").click()
    expect(lab.button("Breakpoint on ToolRetry")).to_have_attribute("aria-pressed", "true")
    lab.bench.start().press("Continue", until="paused at ToolRetry")
    page.get_by_role("switch", name="Break at ToolRetry").click()
    expect(lab.button("Breakpoint on ToolRetry")).to_have_attribute("aria-pressed", "false")

    lab.pick("A production stack")
    lab.tab("Orders")
    expect(lab.main).to_contain_text("5,040 orders")
    lab.button("Try every order").click()
    expect(lab.main).to_contain_text("of 216 runs")
    lab.button("Cancel").click()
    expect(pairs).to_contain_text("Cancelled")
    lab.button("Undo").click()
    expect(lab.rows).to_have_text(["ToolError", "ToolRetry"])


def test_links_files_saving_and_export(lab, page, tmp_path):
    hostile = '<img src="http://127.0.0.1:9/x"> {x} "q"'
    layers = [{"kind": "shell"}, {"kind": "guard", "words": [hostile]}]
    stack = {"version": 1, "title": hostile, "summary": hostile, "layers": layers}
    lab.open(f"stack={STACK.to_link(stack)}")
    expect(lab.toast).to_contain_text("ShellTool. That stays off")
    expect(lab.composer).to_contain_text(hostile)
    lab.switch("ShellTool").click()
    expect(lab.composer).to_contain_text("any command on this computer")
    expect(lab.switch("ShellTool")).not_to_be_checked()
    lab.button("Turn it on").click()
    expect(lab.bench.node("ShellToolMiddleware.before_agent")).to_be_visible()

    lab.tab("Agent")
    lab.type("System prompt", 'Say "hi",\n{name}')
    lab.composer.get_by_label("calculator").check()
    lab.switch("Structured output").click()
    lab.type("Field", "class")
    expect(lab.composer.get_by_role("alert")).to_contain_text("meaning in Python")
    lab.type("Field", "verdict")
    lab.button("Save").click()
    page.get_by_label("Name of the stack").fill("Mine")
    page.keyboard.press("Enter")
    expect(lab.toast).to_contain_text("Saved as “Mine”")
    project = zipfile.ZipFile(lab.export("A Python project", tmp_path))
    exported = project.read("mine/graph.py").decode()
    for code in ("""'Say "hi",\\n{name}'""", "verdict: str", "[calculator]"):
        assert code in exported
    file = lab.export("The stack", tmp_path)
    assert json.loads(file.read_text(encoding="utf-8"))["layers"][0]["on"]

    go_to(page, "Runs")
    expect(lab.composer).to_be_hidden()
    go_to(page, "Middleware")
    page.goto(page.get_by_label("Link to this stack").input_value())
    expect(lab.switch("ShellTool")).not_to_be_checked()
    lab.button("Save").click()
    lab.button("Save stack").click()
    expect(lab.toast).to_contain_text("already called “Mine”")
    lab.button("Cancel").click()
    lab.pick("Mine")
    expect(lab.switch("ShellTool")).to_be_checked()
    page.locator(".gs-lab input[type=file]").set_input_files(file)
    expect(lab.switch("ShellTool")).not_to_be_checked()
    file.write_text('{"version": 1,}')
    page.locator(".gs-lab input[type=file]").set_input_files(file)
    expect(lab.toast).to_contain_text("mine.stack.json is not valid JSON")
    expect(lab.rows).to_have_text(["ShellTool", "Guard"])
    lab.open("stack=cut-short")
    expect(lab.toast).to_contain_text("damaged or cut short")


def test_an_agent_of_the_users_own_is_asked_about_and_fixed_in_memory(lab, page):
    lab.bench.open("own_agent").tab("Checks").get_by_role("link", name="Try the fix").first.click()
    lab.check("retry-shadowed").get_by_text("Show it happening").click()
    expect(lab.toast).to_contain_text("reads a context. Fill in user")
    lab.composer.get_by_label("get_weather").select_option("Times out twice")
    lab.type("user", "Ada")
    lab.tab("Stack")
    lab.check("retry-shadowed").get_by_text("Show it happening").click()
    expect(lab.toast).to_contain_text("1 run with the agent’s real models and tools")
    lab.button("Cancel").click()
    lab.tab("Orders")
    page.get_by_label("Request").fill("What is the weather in Paris?")
    expect(lab.main.get_by_label("user")).to_have_value("Ada")
    lab.button("Yes, make 2 real runs").click()
    expect(page.get_by_role("region", name="Pairs")).to_contain_text("1 pair matters")

    lab.check("retry-shadowed").get_by_role("button", name="Fix").click()
    lab.button("Run again and compare (2 real runs)").click()
    expect(page.get_by_role("region", name="Before")).to_contain_text("1 tool call")
    expect(page.get_by_role("region", name="After")).to_contain_text("3 tool calls")
    lab.button("See the list to paste").click()
    expect(lab.main).to_contain_text(
        re.compile(r"ToolErrorMiddleware\(.*ToolRetryMiddleware\(", re.DOTALL)
    )
    page.reload()
    expect(lab.rows).to_have_text(["greet", "ToolError", "ToolRetry"])
    lab.button("Undo").click()
    expect(lab.check("retry-shadowed")).to_be_visible()


def test_breakpoints_outlast_a_reload_and_a_paused_run_a_new_name(lab, page):
    bench = lab.open("preset=pii").bench
    bench.node("tools").click()
    bench.node("PIIMiddleware[email].after_model").click()
    expect(page).to_have_url(re.compile("breakpoints=.*tools.*after_model"))
    lab.switch("PII[email]").click()  # One of the two has no node now.
    expect(bench.node("PIIMiddleware[email].after_model")).to_be_hidden()
    lab.tab("Hooks")
    page.reload()
    expect(bench.node("tools")).to_have_attribute("aria-checked", "true")
    expect(page.get_by_role("alert")).to_have_count(0)

    bench.start().press("Continue", until="paused")
    run_id = bench.run_id
    lab.button("Save").click()
    page.get_by_label("Name of the stack").fill("Paused here")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(f"paused-here.*run={run_id}"))
    page.reload()
    bench.lit("tools")
    bench.press("Continue", until="finished")
    bench.press("Start", until="step 1")
    expect(page).to_have_url(re.compile(f"paused-here.*run=(?!{run_id})"))


def test_the_builders_breakpoints_outlast_a_reload(page):
    page.goto("/builder?start=coupon")
    run, build = (page.get_by_role("tab", name=name, exact=True) for name in ("Run", "Build"))
    node = page.locator(".gs-bench [data-node][role=switch]").first
    run.click()
    node.click()
    expect(page).to_have_url(re.compile("breakpoints="))
    page.reload()
    expect(node).to_have_attribute("aria-checked", "true")
    build.click()
    expect(page).to_have_url(re.compile("view=build"))
    page.reload()
    expect(build).to_have_attribute("aria-selected", "true")
    run.click()
    expect(node).to_have_attribute("aria-checked", "true")
