import re

from playwright.sync_api import expect

from tests.browser.screens import Workbench, go_to


def test_a_step_lights_the_next_node_and_shows_what_changed(bench):
    bench.open("coupon").start().lit("check_blacklist")
    expect(bench.value("amount")).to_have_text("50")
    bench.press("Step", until="paused before send_coupon · step 2")
    expect(bench.waiting).to_have_count(1)
    expect(bench.node("check_blacklist")).to_have_attribute("data-visits", "1")
    expect(bench.page.locator("path[data-taken]")).to_have_count(2)
    passed = bench.page.locator("[data-state-key=passed]")
    expect(passed).to_contain_text(
        re.compile(r"changed\s+by check_blacklist\s+History\s+Edit\s+true")
    )
    expect(bench.tab("Changes")).to_contain_text("leads to send_coupon")
    expect(bench.tab("Source")).to_contain_text("def send_coupon")
    expect(bench.tab("Trace").locator("[data-span=task]")).to_have_count(1)


def test_twenty_quick_clicks_on_slow_nodes_are_twenty_steps_also_after_a_reload(bench):
    bench.open("slow").start()
    box = bench.button("Step").bounding_box()
    for _ in range(20):
        bench.page.mouse.click(box["x"] + 20, box["y"] + 20)
    bench.says("paused before tick_20 · step 21")
    bench.page.reload()
    bench.says("paused before tick_20 · step 21")
    expect(bench.value("n")).to_have_text("20")


def test_two_tabs_each_add_their_own_steps(bench):
    bench.open("long_chain").start()
    other = Workbench(bench.page.context.new_page())
    other.page.goto(bench.page.url)
    other.press("Step", until="step 2")
    bench.press("Step", until="step 3")
    other.press("Step", until="step 4")


def test_the_navigation_leads_back_to_the_run_without_repeating_a_click(bench):
    bench.open("long_chain").start().press("Step", until="step 2")
    go_to(bench.page, "Runs")
    expect(bench.status).to_have_count(0)
    go_to(bench.page, "Debugger")
    bench.lit("node_1")
    bench.press("Step", until="step 3")


def test_keys_work_except_while_typing(bench):
    keyboard = bench.open("weather_agent").page.keyboard
    bench.field("messages").fill("")
    bench.field("messages").press_sequentially("Sunny in Paris?")
    bench.says("ready")
    keyboard.press("Enter")
    bench.lit("model")
    expect(bench.panel).to_contain_text("Sunny in Paris?")
    keyboard.press("s")
    bench.says("step 2")
    keyboard.press("b")
    bench.says("looking at the past")
    keyboard.press("?")
    expect(bench.page.get_by_text("Continue: run to a breakpoint")).to_be_visible()


def test_back_and_the_timeline_only_move_the_view(bench):
    bench.open("long_chain").start()
    bench.node("node_3").click(modifiers=["Shift"])
    bench.says("paused before node_3")
    bench.press("Back", until="looking at the past: before node_2")
    expect(bench.value("n")).to_have_text("2")
    lit_at_once = bench.timeline.evaluate(
        """slider => {
            slider.value = 1;
            slider.dispatchEvent(new Event("input"));
            return document.querySelector("[aria-current=step]").dataset.node;
        }"""
    )
    assert lit_at_once == "node_1"
    expect(bench.value("n")).to_have_text("1")
    expect(bench.node("node_2")).not_to_have_attribute("data-visits", "1")
    bench.press("Step", until="looking at the past: before node_2")
    bench.press("Step", until="paused before node_3 · step 4")


def test_play_goes_on_by_itself_until_pause(bench):
    bench.open("long_chain").start()
    bench.page.get_by_label("Pace").select_option("0.2")
    bench.press("Play")
    expect(bench.node("node_2")).to_have_attribute("data-visits", "1")
    bench.press("Pause", until="paused before")
    expect(bench.button("Pause")).to_be_disabled()


def test_over_and_out_and_the_stack(bench):
    bench.open("nested").start().press("Over", until="paused before after")
    bench.start().press("Step", until="paused before inner/first")
    bench.press("Step", until="paused before inner/second")
    expect(bench.value("n")).to_have_text("1")
    bench.page.get_by_role("radio", name="root graph").click()
    expect(bench.value("n")).to_have_text("0")
    bench.press("Out", until="paused before after")


def test_breakpoints_set_before_start(bench):
    bench.open("long_chain")
    bench.node("node_2").click()
    expect(bench.node("node_2")).to_be_checked()
    bench.tab("Breakpoints")
    bench.field("on a condition").fill("n >")
    bench.press("Add a condition breakpoint")
    expect(bench.panel.get_by_role("alert")).to_be_visible()
    expect(bench.field("on a condition")).to_have_value("n >")
    bench.field("on a condition").fill("n > 6")
    bench.press("Add a condition breakpoint")
    expect(bench.panel).to_contain_text("when n > 6")
    bench.start().press("Continue", until="paused before node_2")
    bench.press("Continue", until="paused before node_7")
    expect(bench.page.locator(".gs-note")).to_contain_text("n > 6")
    bench.press("Run to…")
    bench.press("node_40", until="paused before node_40")
    expect(bench.node("node_40")).to_be_in_viewport()


def test_the_user_picks_which_parallel_task_goes_first(bench):
    bench.open("parallel").start()
    expect(bench.waiting).to_have_count(2)
    bench.press("search_kb", until="paused before query_db")
    expect(bench.node("search_kb")).to_have_attribute("data-visits", "1")


def test_a_thousand_sends_come_in_pages(bench):
    bench.open("many_sends").start().says("work ×1,000")
    bench.press("Next")
    expect(bench.prompt).to_contain_text("31 to 60")
    bench.prompt.get_by_role("button", name="work").first.click()
    bench.says("work ×999")
    expect(bench.value("n")).to_have_text("1")
    bench.press("Stop", until="stopped")


def test_tasks_that_wait_for_each_other_get_a_hint_and_continue(bench):
    bench.open("rendezvous").start().press("Step", until="running")
    expect(bench.page.get_by_text("wait for each other need Continue")).to_be_visible()
    bench.press("Continue", until="finished")


def test_stop_frees_the_user_from_a_node_that_never_returns(bench):
    bench.open("hanging").start().press("Step", until="running hang")
    expect(bench.node("hang")).to_have_attribute("data-state", "running")
    expect(bench.tab("Source")).to_contain_text("def hang")
    bench.press("Stop", until="stopped")
    bench.start().lit("hang")


def test_a_page_at_rest_sends_nothing(bench):
    sent = []
    bench.page.goto("about:blank")  # so that a websocket is opened
    bench.page.on("websocket", lambda socket: socket.on("framesent", sent.append))
    bench.page.on("request", lambda request: request.post_data and sent.append(request))
    bench.open("sequence").start().press("Step", until="paused before draft")
    expect(bench.panel).to_contain_text("by classify")
    before = len(sent)
    bench.page.wait_for_timeout(600)  # longer than the slowest polling
    bench.tab("Trace")
    assert len(sent) == before + 1


def test_a_node_that_takes_the_worker_down_leaves_the_run_where_it_got_to(bench):
    bench.open("crashing").start().press("Continue", until="paused before crash")
    expect(bench.prompt).to_contain_text("worker")
    expect(bench.value("n")).to_have_text("1")


def test_the_address_names_the_place_in_view_by_its_step(bench, page):
    bench.open("long_chain").start().node("node_3").click(modifiers=["Shift"])
    bench.says("paused before node_3")
    bench.press("Back", until="after step 2 of 3")
    page.wait_for_url(re.compile("step=2"))
    page.reload()
    bench.says("after step 2 of 3")
    bench.press("Return to the present", until="paused")
    page.wait_for_url(lambda url: "step=" not in url)
    page.goto(f"{page.url}&at=1")
    bench.says("after step 1 of 3")
    page.wait_for_url(re.compile("step=1"))
