"""The Builder page, worked as a newcomer would."""

import json
import re
import zipfile

import pytest
from playwright.sync_api import expect

from bench.app import graphstep
from graphstep.features.builder.files import DRAFT, starters
from tests.browser.screens import Workbench, settle
from tests.builder.drafts import draft, field


class Builder:
    def __init__(self, bench):
        self.page, self.bench, self.node = bench.page, bench, bench.node
        self.editor = self.page.get_by_role("complementary", name="Editor")
        self.checks = self.page.get_by_role("region", name="Checks")

    def open(self, query):
        self.page.goto(f"/builder?{query}")
        expect(self.node("__start__")).to_be_visible()
        return self

    def settle(self):
        settle(self.page)

    def box(self, name):
        return self.editor.get_by_label(name, exact=True)

    def type(self, name, text):
        self.box(name).last.fill(text)
        self.page.keyboard.press("Tab")
        self.settle()

    def select(self, name):
        self.settle()
        self.node(name).click()
        expect(self.box("Name")).to_have_value(name)

    def add(self, kind, name):
        self.page.get_by_role("button", name=re.compile("(Add|Insert) a node")).click()
        self.page.get_by_role("button", name=kind).click()
        self.name_it(name)

    def name_it(self, name):
        expect(self.box("Name")).to_be_focused()
        self.page.keyboard.type(name + "\n")
        expect(self.node(name)).to_have_attribute("aria-pressed", "true")

    def edge(self, source, target):
        return self.page.get_by_role("button", name=f"Edge from {source} to {target}", exact=True)

    def view(self, name):
        tab = self.page.get_by_role("tablist", name="Views").get_by_role("tab", name=name)
        tab.click()
        expect(tab).to_have_attribute("aria-selected", "true")
        self.settle()

    def export(self, what):
        self.bench.press("Export")
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=what).click()
        return download.value

    def upload(self, name, text):
        self.bench.press("Open a draft")
        file = {"name": name, "mimeType": "application/json", "buffer": text.encode()}
        self.page.locator("input[type=file]").set_input_files(file)


@pytest.fixture
def builder(bench):
    return Builder(bench)


def test_the_coupon_graph_is_built_from_nothing_run_both_ways_and_exported(builder, bench):
    builder.open("start=blank").add("Set fields", "check_blacklist")
    builder.type("Field", "passed")
    builder.type("Value", 'user_id not in ["U666"]')
    expect(builder.node("check_blacklist")).to_have_attribute("data-mark", "bad")
    builder.checks.get_by_role("button", name="Add user_id as an input").click()
    builder.add("Set fields", "send_coupon")
    builder.type("Field", "result")
    builder.type("Value", 'f"Sent a coupon worth {amount} to {user_id}."')
    builder.checks.get_by_role("button", name="Add amount as an input").click()
    builder.select("check_blacklist")
    builder.add("Set fields", "reject")
    builder.type("Field", "result")
    builder.type("Value", '"No coupon."')
    expect(builder.checks).to_contain_text("both run")
    builder.select("check_blacklist")
    builder.type("Condition for send_coupon", "passed")
    expect(builder.checks).to_have_text(re.compile(r"^\s*Ready to run\s*$"))

    builder.view("Run")
    for user, result in (("U001", "Sent a coupon worth 50 to U001."), ("U666", "No coupon.")):
        bench.tab("Input")
        bench.field("user_id").fill(user)
        bench.field("amount").fill("50")
        bench.press("Start", until="before check_blacklist")
        bench.press("Step")
        bench.lit("send_coupon" if user == "U001" else "reject")
        bench.press("Step", until="finished")
        builder.page.get_by_role("tab", name="State").click()
        expect(bench.value("result")).to_contain_text(result)
    first_version = builder.page.url

    with zipfile.ZipFile(builder.export("A Python project").path()) as archive:
        exported = {}
        exec(archive.read("my-graph/graph.py"), exported)
    assert exported["graph"].invoke({"user_id": "U666"})["result"] == "No coupon."

    # The draft has saved itself, and the run keeps the version that it ran.
    builder.view("Build")
    builder.select("reject")
    builder.type("Name", "refuse")
    builder.page.reload()
    expect(builder.edge("check_blacklist", "refuse")).to_be_attached()
    builder.page.goto(first_version)
    expect(builder.page.get_by_text("This run is of an earlier version")).to_be_visible()
    expect(builder.node("reject")).to_have_attribute("data-visits", "1")


def test_the_diagram_is_edited_by_mouse_and_by_keyboard(builder, bench):
    keys = builder.open("start=coupon").page.keyboard
    bench.press("Connect")
    builder.node("reject").click()
    builder.node("send_coupon").click()
    expect(builder.edge("reject", "send_coupon")).to_have_attribute("aria-pressed", "true")
    builder.page.locator(".edgeLabel").get_by_text("blocked").click()
    builder.add("Ask a person", '确认 "class"')
    expect(builder.edge("check_blacklist", '确认 "class"')).to_be_attached()
    expect(builder.checks).to_contain_text("Write the question")
    builder.view("Python")
    expect(builder.page.locator(".gs-source")).to_contain_text("raise NotImplementedError")
    builder.view("Build")

    keys.press("Escape")
    keys.press("Delete")
    expect(builder.edge("check_blacklist", "reject")).to_be_attached()
    keys.press("Control+z")
    expect(builder.node('确认 "class"')).to_be_visible()
    keys.press("Control+Shift+Z")
    expect(builder.checks).to_contain_text("Ready to run")
    expect(builder.edge("check_blacklist", "reject")).to_be_attached()

    keys.press("Escape")
    keys.press("ArrowDown")
    expect(builder.edge("START", "check_blacklist")).to_be_focused()
    for key in ("Enter", "n", "Enter"):
        keys.press(key)
    builder.name_it("validate")
    for key in ("Escape", "c", "Enter"):
        keys.press(key)
    expect(builder.edge("validate", "validate")).to_be_attached()

    builder.select("reject")
    builder.type("Name", "validate")
    expect(builder.page.get_by_role("alert")).to_contain_text("already a node called validate")
    builder.editor.get_by_role("tab", name="State").click()
    builder.editor.get_by_role("group", name="user_id").get_by_label("Field name").fill("customer")
    builder.select("check_blacklist")
    expect(builder.box("Value")).to_have_value('customer not in ["U666"]')


def test_a_bad_file_leaves_the_draft_and_python_is_shown_before_it_runs(builder, bench, tmp_path):
    builder.open("start=loop")
    saved = builder.export("The draft")
    assert saved.suggested_filename == "loop.graph.json"
    document = json.loads(saved.path().read_text())
    assert document == starters()["loop"]
    document["edges"][1]["target"] = "nowhere"
    builder.upload("bad.graph.json", json.dumps(document))
    expect(builder.page.get_by_role("alert")).to_contain_text("edges.1.target: nowhere is neither")
    expect(builder.node("write")).to_be_visible()

    trace = tmp_path / "ran"
    code = f"open({str(trace)!r}, 'w').close()\nreturn {{}}"
    own = draft([field("x")], [{"kind": "python", "name": "own", "code": code}])
    builder.page.goto(f"/builder?shared={DRAFT.to_link(own)}")
    expect(builder.page.get_by_role("alertdialog")).to_contain_text(str(trace))
    bench.press("Do not open it")
    builder.upload("own.graph.json", json.dumps(own))
    bench.press("I trust this code")
    expect(builder.node("own")).to_be_visible()
    builder.view("Run")
    bench.press("Start", until="before own")
    assert not trace.exists()
    bench.press("Step", until="finished")
    assert trace.exists()


def test_saved_is_true_and_keys_in_the_form_delete_nothing(builder, bench):
    page = builder.open("start=blank").page
    saved = page.get_by_text("Saved", exact=True)
    builder.add("Set fields", "count")
    builder.type("Field", "rounds")
    expect(saved).to_be_visible()
    builder.box("Value").fill("rounds + 1")
    assert not saved.is_visible()
    expect(saved).to_be_visible()
    expect(builder.checks).to_have_text(re.compile(r"^\s*Ready to run\s*$"))
    page.reload()
    builder.select("count")
    expect(builder.box("Value")).to_have_value("rounds + 1")
    builder.type("Value", "rounds + 'a'")
    expect(builder.checks).to_contain_text("1 thing can go wrong")

    builder.editor.get_by_role("tab", name="State").click()
    builder.box("Input").press("Backspace")
    builder.box("Input").press("Delete")
    builder.settle()
    expect(builder.node("count")).to_be_visible()


def test_a_click_beside_the_diagram_lets_a_node_be_added_at_the_end(builder):
    builder.open("start=coupon").select("check_blacklist")
    builder.page.locator(".gs-board .gs-viewport").click(position={"x": 10, "y": 300})
    builder.add("Set fields", "last")
    for source in ("send_coupon", "reject"):
        expect(builder.edge(source, "last")).to_be_attached()


def test_edits_made_while_the_app_is_down_are_saved_once_it_is_back(visit, tmp_path):
    with graphstep(tmp_path) as app, visit(app.url) as context:
        builder = Builder(Workbench(page := context.new_page()))
        builder.open("start=coupon").select("reject")
        builder.type("Name", "refuse")
        app.stop()
        builder.box("Value").fill('"Sorry."')
        page.keyboard.press("Tab")
        app.start()
        expect(page.get_by_text("Saved", exact=True)).to_be_visible()
        page.reload()
        builder.select("refuse")
        expect(builder.box("Value")).to_have_value('"Sorry."')


def test_an_edit_that_the_server_does_not_answer_is_not_called_saved(builder):
    page, is_up = builder.page, [True]

    def relay(browser):
        server = browser.connect_to_server()
        browser.on_message(lambda message: is_up[0] and server.send(message))

    page.route_web_socket(re.compile("stream"), relay)
    builder.open("start=blank").add("Set fields", "first")
    saved = page.get_by_text("Saved", exact=True)
    expect(saved).to_be_visible()
    is_up[0] = False
    builder.box("Field").fill("total")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Not saved: the server does not answer")).to_be_visible(timeout=15000)
    expect(saved).to_be_hidden()
    is_up[0] = True
    expect(saved).to_be_visible(timeout=15000)
    page.reload()
    builder.select("first")
    expect(builder.box("Field")).to_have_value("total")


def test_a_key_that_python_code_works_out_does_not_vanish_unnamed(builder, bench):
    builder.open("start=coupon").add("Python", "tally")
    builder.type("def tally(state):", 'return {"res" + "ults": "none"}')
    builder.view("Run")
    bench.start().press("Continue", until="finished")
    expect(bench.tab("Changes")).to_contain_text("It returned results. The state has no such key")
    expect(bench.tab("Checks")).to_contain_text("It may have meant result.")
