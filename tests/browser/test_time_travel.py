"""Time travel, as whole stories."""

import re
import subprocess
import sys
import zipfile

from playwright.sync_api import expect

from graphstep import Debugger
from graphstep.project.run_files.exporting import export_run
from tests.browser.project.awkward import nested
from tests.browser.screens import Workbench, go_to, run_row, settle


def act(bench, name):
    """Pick from the menu beside the timeline."""
    bench.press("More actions")
    bench.page.get_by_role("menuitem", name=name).click()
    settle(bench.page)


def lanes(page):
    return page.get_by_role("navigation", name="Forks").get_by_role("button")


def test_go_back_edit_route_again_and_compare(bench, page):
    bench.open("coupon").start().press("Continue", until="finished")
    source = bench.run_id
    bench.press("History of passed")
    history = page.get_by_role("list", name="History of passed")
    history.get_by_role("button", name="check_blacklist wrote true").click()
    bench.says("looking at the past: before send_coupon")

    bench.press("Edit passed")
    page.get_by_role("combobox", name="passed").select_option("false")
    bench.press("Edit amount")
    bench.field("amount").fill("fifty")
    bench.press("Back")
    act(bench, "Edit the state here")
    bench.press("Go on with it", until="before send_coupon")
    bench.tab("Changes"), bench.tab("Edit")
    bench.press("Show the difference")
    amount = page.locator("[data-edit-key=amount]")
    expect(amount.get_by_role("alert")).to_contain_text("whole number")
    expect(bench.field("amount")).to_have_value("fifty")
    amount.get_by_role("button", name="Unset").click()
    expect(amount).to_contain_text("will be unset")
    bench.press("Show the difference")
    expect(bench.panel.locator(".gs-change")).to_have_count(2)
    page.get_by_role("radio", name="Route again: on to reject").check()
    bench.button("Fork with this edit").dblclick()
    bench.says("paused before reject")
    bench.press("Continue", until="finished")
    expect(bench.value("result")).to_contain_text("No coupon")
    expect(page.locator("[data-taken]")).to_have_count(3)  # not the edge that was given up
    expect(lanes(page)).to_have_text([re.compile("Source"), re.compile("Fork 1 .* after step 1")])
    fork = bench.run_id

    lanes(page).first.click()
    expect(bench.value("result")).to_contain_text("worth 50")
    bench.press("Back", until="before send_coupon")
    act(bench, "Skip send_coupon")
    bench.field("Output").fill('{"reslt": "Mine"}')
    bench.press("Write, in a fork")
    expect(bench.panel.get_by_role("alert")).to_contain_text("no key reslt")
    bench.field("Output").fill('{"result": "Mine"}')
    bench.press("Write, in a fork", until="finished")
    expect(bench.tab("Trace")).to_contain_text("written by hand")

    go_to(page, "Runs")
    expect(run_row(page, fork).locator(".gs-forked")).to_contain_text("passed = false, unset")
    run_row(page, fork).get_by_role("button", name="Compare").click()
    bench.says("The runs part at step 2: A ran send_coupon, B ran reject")
    page.wait_for_url(re.compile(f"a={source}&b={fork}"))
    for node, letters in {"check_blacklist": "A B", "send_coupon": "A", "reject": "B"}.items():
        expect(bench.node(node).locator(".gs-label")).to_have_text(letters)
    expect(bench.value("passed")).to_have_text(["true", "false"])
    bench.press("Swap", until="A ran reject, B ran send_coupon")
    bench.press("Previous snapshot of B")
    expect(page.get_by_role("navigation", name="Snapshots of B")).to_contain_text("after step 1")
    bench.press("Open B", until="looking at the past: before send_coupon")
    page.go_back()
    bench.says("A ran reject, B ran send_coupon")

    other = bench.open("loop").start().run_id
    page.goto(f"/compare?a={source}&b=gone")
    expect(page.get_by_role("alert")).to_contain_text("There is no run gone")
    page.get_by_role("combobox", name="Run B").select_option(other)
    bench.says("different inputs")
    expect(bench.node("send_coupon")).to_have_attribute("data-mark", "a")


def test_edit_a_tool_call_replay_and_play_the_model(bench, page):
    bench.open("weather_agent").start().press("Continue", until="finished")
    page.get_by_role("separator", name="Width of the diagram").press("End")
    expect(page.get_by_role("tab", name="Usage")).to_be_hidden()
    bench.button("More tabs").focus()
    for key in ("Enter", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("tab", selected=True)).to_have_text("Usage")
    assert len({tab.bounding_box()["y"] for tab in page.get_by_role("tab").all()}) == 1
    page.get_by_role("separator", name="Width of the diagram").press("Enter")
    page.keyboard.press("/")
    bench.field("Text to find").fill("SHANGHAI")
    bench.press("Find", until="at the start")
    expect(bench.panel.locator("mark").first).to_have_text("Shanghai")

    bench.press("Fork here")
    expect(bench.panel.get_by_role("note")).to_contain_text("get_weather")
    bench.press("Fork", until="paused before model")
    bench.press("Continue", until="finished")
    expect(bench.tab("Trace").get_by_text("replayed")).to_have_count(3)  # the tool too

    bench.timeline.fill("1")
    bench.says("before tools")
    bench.tab("Messages").get_by_role("button", name="Edit these messages").click()
    call = page.get_by_role("group", name="Message 1")
    call.get_by_role("button", name="Change").click()
    bench.field("Arguments").fill('{"city": Beijing}')
    bench.press("Show the difference")
    expect(call.get_by_role("alert")).to_contain_text("not valid JSON")
    bench.field("Arguments").fill('{"city": "Beijing"}')
    bench.press("Show the difference")
    page.get_by_role("switch", name="Ask the model afresh").check()
    bench.press("Fork with this edit", until="paused before tools")
    bench.press("Continue", until="finished")
    expect(bench.panel.locator("[data-type=tool]")).to_contain_text("Beijing")

    bench.press("Edit these messages")
    call.get_by_role("button", name="Delete").click()
    bench.press("Show the difference")
    result = page.get_by_role("group", name="Message 2")
    expect(result.get_by_role("alert")).to_contain_text("no message before it makes that call")
    bench.press("Cancel")

    bench.tab("Model call").get_by_role("button", name="Previous").click()
    expect(bench.panel).to_contain_text("Call 1 of 2")
    bench.press("Reply in its place, in a fork", until="paused at a model call")
    expect(bench.panel).to_contain_text("not sent yet")
    page.get_by_role("combobox", name="Call a tool").select_option(label="get_weather")
    expect(bench.field("city")).to_be_visible()
    bench.press("Send the reply")
    expect(bench.prompt.get_by_role("alert")).to_contain_text("The tool needs this")
    bench.field("city").fill("Paris")
    bench.press("Send the reply", until="paused before tools")
    expect(bench.panel.get_by_text("typed", exact=True)).to_be_visible()
    bench.press("Play the model at its next call", until="paused at a model call")
    expect(bench.panel.locator("[data-type=tool]")).to_contain_text("Paris")
    bench.press("Let the model answer", until="finished")
    bench.press("Compare")
    bench.says("The runs part at step 1: model gave different results")
    expect(page.get_by_role("region", name="First difference")).to_contain_text("Paris")


def test_what_is_not_typed_in_stays_exact(bench, page):
    bench.open("fragile")
    bench.field("messages").fill("Hello")
    bench.start().press("Step", until="step 2")
    bench.tab("State")
    bench.press("Edit order")
    order = bench.field("order")
    order.fill(order.input_value().replace("old", "new"))
    bench.press("Edit letter"), bench.press("Edit count"), bench.press("Edit messages")
    bench.press("Add a message at the end")
    bench.field("Text").fill("Bye")
    page.get_by_role("combobox", name="Messages shown").select_option(label="0 to 19")
    page.get_by_role("group", name="Message 1", exact=True).get_by_text("Delete").click()
    count = page.locator("[data-edit-key=count]")
    count.get_by_role("button", name="Show as JSON").click()
    expect(count.locator("textarea")).to_have_value("1")
    bench.field("count").fill('"many"')
    bench.press("Show the difference")
    expect(count.get_by_role("alert")).to_contain_text("declared as int")
    count.get_by_role("button", name="Leave as it was").click()
    bench.press("Show the difference")
    expect(bench.panel.locator(".gs-change")).to_have_count(3)

    # Another tab moves the source meanwhile: the edit is still of the snapshot that it began at.
    other = Workbench(page.context.new_page())
    other.page.goto(page.url)
    other.press("Continue", until="finished")
    bench.press("Fork with this edit")
    expect(lanes(page)).to_have_count(2)
    bench.press("Step", until="finished")
    expect(bench.value("seen")).to_contain_text(
        f"Order(id={2**60 + 1}, price=1.0, note='new') 'a\\\\r\\\\nb' 1001"
        " ['Hello', 'line 1'] ['line 999', 'Bye']"
    )


def test_edit_after_a_failure_and_at_each_depth(bench, page):
    bench.open("tool_error").start().press("Continue", until="failed in tools")
    bench.press("Edit the state here")
    bench.press("Edit messages")
    page.get_by_role("group", name="Message 1").get_by_text("Change").click()
    bench.field("Arguments").fill('{"city": "Paris", "days": 3}')
    bench.press("Show the difference")
    bench.press("Fork with this edit", until="paused before tools")
    bench.press("Continue", until="finished")

    bench.open("nested").start().press("Step", until="inner/first")
    for level, total in (("inner", "42"), ("root graph", "140")):
        act(bench, "Edit the state here")
        page.get_by_role("radiogroup", name="Whose state").get_by_text(level).click()
        bench.press("Edit n")
        bench.field("n").fill("39" if level == "inner" else "137")
        bench.press("Show the difference")
        bench.button("Fork with this edit").click()
        expect(lanes(page).first).not_to_have_attribute("aria-current", "true")
        bench.press("Continue", until="finished")
        expect(bench.value("n")).to_have_text(total)
        lanes(page).first.click()
        bench.says("paused before inner/first")


def test_the_store_and_taking_a_run_away(bench, page, tmp_path):
    bench.open("long_term_memory").field("messages").fill("I am Leonora")
    bench.start().press("Continue", until="finished")
    expect(bench.tab("Store")).to_contain_text("The project's store")
    expect(bench.panel).to_contain_text("Leo")
    bench.press("Add an item")
    bench.field("Namespace").fill("shop/hours")
    bench.field("Key").fill("monday")
    bench.field("Value as JSON").fill("[9]")
    bench.press("Save")
    expect(bench.panel.get_by_role("alert")).to_contain_text("must be an object")
    bench.field("Value as JSON").fill('{"opens": 9.0}')
    bench.press("Save")
    item = page.get_by_role("region", name="monday")
    item.get_by_role("button", name="Edit").click()
    expect(bench.field("Value as JSON")).to_have_value(re.compile(r"9\.0"))
    bench.field("Value as JSON").fill('{"opens": 10}')
    bench.press("Save")
    bench.field("Filter the store").fill("opens")
    bench.press("Filter")
    expect(bench.panel.locator("pre")).to_have_text(['{ "opens": 10 }'])
    item.get_by_role("button", name="Delete").click()
    bench.press("Delete for good")
    expect(bench.panel).to_contain_text("No item has that text")
    bench.press("Back")
    expect(bench.button("Add an item")).to_be_disabled()

    with page.expect_download() as test:
        act(bench, "as a pytest test")
    test.value.save_as(tmp_path / test.value.suggested_filename)
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, check=True)

    source = bench.run_id
    with page.expect_download() as file:
        act(bench, "Download this run")
    go_to(page, "Runs")
    bench.press("Open a run file")
    upload = page.locator("input[type=file]")
    upload.set_input_files({"name": "a.graphstep", "mimeType": "text/plain", "buffer": b"no"})
    expect(page.get_by_role("alert")).to_contain_text("not a graphstep run file")
    upload.set_input_files(file.value.path())
    bench.says("finished")
    assert bench.run_id != source
    expect(bench.tab("Input").locator("textarea").first).to_have_value(re.compile("I am Leonora"))
    expect(bench.tab("Store")).to_contain_text("This run's own store")


def test_a_run_file_without_its_graph_only_shows(bench, page, tmp_path):
    with Debugger(nested, tmp_path / "theirs.sqlite", name="elsewhere") as debugger:
        run = debugger.start({"n": 0}).step().step()
        content = export_run(debugger.resources, run.fork(set={"n": 7}).id)
    page.goto("/runs")
    bench.press("Open a run file")
    file = {"name": "a.graphstep", "mimeType": "text/plain", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)
    expect(bench.value("n")).to_have_text("7")
    bench.lit("inner/second")
    expect(lanes(page)).to_have_count(2)
    expect(bench.button("Start")).to_be_disabled()
    expect(bench.button("Step")).to_be_disabled()
    expect(page.get_by_role("button", name=re.compile("Edit|Fork here"))).to_have_count(0)
    expect(page.get_by_role("tab", name="Input")).to_have_count(0)


def test_run_a_tool_afresh_type_its_result_and_keep_the_run_as_a_test(bench, page, tmp_path):
    bench.open("react_prebuilt").start().press("Continue", until="finished")
    bench.timeline.fill("1")
    bench.says("before tools")
    bench.press("Fork here")
    page.get_by_role("combobox", name="Tools").select_option("all")
    bench.press("Fork", until="paused before tools")
    expect(page.get_by_text("Going on may really run")).to_be_visible()
    bench.press("Into")
    bench.field("The tool's result").fill("It snows frogs.")
    bench.press("Give this result", until="paused before")
    bench.press("Continue", until="finished")
    expect(bench.tab("Trace").get_by_text("typed")).to_have_count(1)
    with page.expect_download() as test:
        act(bench, "Keep this run as a test")
    zipfile.ZipFile(test.value.path()).extractall(tmp_path)
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, check=True)
