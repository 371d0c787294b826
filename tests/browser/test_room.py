"""A teacher in front of a room, and one visitor."""

import re
from contextlib import closing

import segno
from playwright.sync_api import expect

from bench.app import SCREEN, Workshop
from bench.workshop import Learner
from tests.browser.screens import Workbench, go_to, run_row
from tests.browser.test_widths import faults_at_each_width


def type_size(locator):
    return locator.evaluate("element => parseFloat(getComputedStyle(element).fontSize)")


def test_presenter_view_is_larger_and_plainer_and_outlasts_a_reload(page):
    bench = Workbench(page.context.new_page()).open("guarded_agent").start()
    bench.press("Step", until="step 2")
    usual = type_size(bench.panel)

    bench.press("Presenter view")
    bench.page.reload()
    expect(bench.button("Presenter view")).to_have_attribute("aria-pressed", "true")
    bench.says("step 2")
    assert type_size(bench.panel) > 1.25 * usual
    expect(bench.timeline).to_be_hidden()
    expect(bench.button("Show to the room")).to_have_count(0)
    bench.press("Back", until="past")
    expect(bench.timeline).to_be_in_viewport()

    bench.press("Presenter view")
    assert type_size(bench.panel) == usual


def test_the_room_follows_forks_and_is_counted(visit, tmp_path):
    app = Workshop(folder=tmp_path)
    with app, visit(app.url) as desk:
        teacher = Workbench(desk.new_page())
        teacher.page.goto(f"/room?teacher={app.teachers_key}")
        teacher.page.get_by_text("The run that I show").click()
        link = f"{app.url}/follow?code={app.code}"
        expect(teacher.page.get_by_role("link", name="/follow")).to_have_attribute("href", link)
        picture = segno.make(link, micro=False).svg_data_uri(light="#fff", border=3, omitsize=True)
        expect(teacher.page.get_by_alt_text("QR code")).to_have_attribute("src", picture)

        with visit(app.url) as seat:
            seat.add_init_script("delete Navigator.prototype.clipboard")  # as on plain HTTP
            page = seat.new_page()
            page.goto(link)
            follow(teacher, Workbench(page))
            take_a_lesson(teacher, Workbench(page))
            copy_and_attach(Workbench(page))

        # The benchmark's stand-in for a browser still speaks as one does.
        learner = Learner(app)
        with closing(learner.tab):
            learner.step()
        assert learner.tab.path == ["PIIMiddleware[email].before_model"]
        assert "Traceback" not in app.printed


def test_open_tabs_say_how_to_get_back_in_after_new_codes(visit, tmp_path, problems):
    app = Workshop("--new-codes", folder=tmp_path)
    with app, visit(app.url) as desk, visit(app.url) as seat:
        teacher, visitor = Workbench(desk.new_page()), Workbench(seat.new_page())
        teacher.page.goto(f"/room?teacher={app.teachers_key}")
        expect(teacher.page.get_by_alt_text("QR code")).to_be_visible()
        visitor.page.goto(f"/?code={app.code}")
        own = visitor.open("coupon").start().run_id
        follower = seat.new_page()
        follower.goto("/follow")
        for page in (teacher.page, visitor.page, follower):
            page.evaluate("import('graphstep/ahead.js')")  # It has to load while the app is up.

        app.stop()
        app.start()
        expect(teacher.page.get_by_text("As its teacher, open your own")).to_be_visible()
        for page in (follower, visitor.page):
            expect(page.get_by_text("This workshop has a new code")).to_be_visible()
        visitor.page.get_by_label("Type the code").fill(app.code)
        visitor.button("Join").click()
        visitor.says("step 1")
        assert visitor.run_id == own
        visitor.page.close()

        # A ticket may also go while the websocket stays.
        follower.reload()
        follower.wait_for_event("response", lambda reply: reply.url.endswith("/pulse"))
        seat.clear_cookies()
        expect(follower.get_by_label("Type the code")).to_be_visible()
    problems.clear()  # Until it is reloaded, a tab logs whatever it is refused.


def follow(teacher, visitor):
    nothing = visitor.page.get_by_text("Nothing is being shown")
    expect(nothing).to_be_visible()
    teacher.open("guarded_agent").start().press("Show to the room")
    visitor.says("step 1")
    teacher.press("Continue", until="interrupted")
    expect(visitor.prompt).to_contain_text("May refund run?")
    expect(visitor.page.get_by_role("button", name=re.compile("^(Step|Approve)$"))).to_have_count(0)
    for tab, text in [("State", "jump_to"), ("Model call", "Call 1 of 1"), ("Layers", "model")]:
        expect(visitor.tab(tab)).to_contain_text(text)

    visitor.tab("Trace").get_by_role("button", name="model calls refund").click()
    expect(visitor.panel).to_contain_text("Request and reply")

    assert faults_at_each_width(visitor.page) == {}
    visitor.page.set_viewport_size(SCREEN)

    # A look at the past stays where it is, while the teacher goes on.
    visitor.press("Back", until="after step 2 of 3")
    teacher.press("Approve", until="paused")
    visitor.says("after step 2 of 4")
    visitor.press("Fork here", until="paused before model")
    visitor.press("Continue", until="interrupted")
    visitor.press("Reject", until="paused")
    expect(visitor.button("Show to the room")).to_have_count(0)
    own = visitor.run_id
    go_to(visitor.page, "Runs")
    expect(run_row(visitor.page, own)).to_be_visible()
    expect(visitor.page.locator("[data-run]")).to_have_count(1)

    # Another run of the teacher's is not shown until the teacher says so.
    teacher.start()
    go_to(visitor.page, "Follow")
    expect(visitor.button("Fork here")).to_be_visible()
    visitor.says("step 5")
    teacher.press("Show to the room instead")
    visitor.says("step 1")

    # The teacher leaves the run just after the visitor has heard that it moved.
    alert, news = visitor.page.get_by_role("alert"), {"run": teacher.run_id, "moving": True}
    visitor.page.route("**/pulse", lambda request: request.fulfill(json=news))
    teacher.press("The room follows this run")
    for _ in range(3):
        visitor.page.wait_for_event("response", lambda reply: reply.url.endswith("/panels"))
    visitor.tab("State")
    expect(alert).to_have_count(0)
    visitor.says("step 1")
    visitor.page.unroute("**/pulse")
    expect(nothing).to_be_visible()

    # The visitor's network takes requests, and answers none.
    held = []
    visitor.page.route("**/pulse", lambda request: held.append(request))
    expect(alert).to_contain_text("No connection to the teacher")
    teacher.press("Show to the room")
    visitor.page.unroute("**/pulse")
    visitor.says("step 1")
    expect(alert).to_have_count(0)

    shown = teacher.run_id
    go_to(teacher.page, "Runs")
    run_row(teacher.page, shown).get_by_role("button", name="Delete").click()
    expect(teacher.page.get_by_role("dialog")).to_contain_text("The room is following this run")
    teacher.button("Delete for good").click()
    expect(nothing).to_be_visible()


def copy_and_attach(visitor):
    page = visitor.page
    go_to(page, "Middleware")
    visitor.button("Share").click()
    visitor.button("Copy link").click()
    link = page.get_by_label("Link to this stack").input_value()
    box = visitor.open("weather_agent").panel.get_by_role("textbox").first
    box.fill("")
    box.press("Control+V")
    expect(box).to_have_value(link)

    photo = {"name": "photo.png", "mimeType": "image/png", "buffer": bytes(1_500_000)}
    visitor.panel.get_by_label("Attach a file").set_input_files(photo)
    expect(visitor.panel).to_contain_text("photo.png is too large: an attachment may have 1.4 MB")
    visitor.panel.get_by_label("Attach a file").set_input_files(
        photo | {"buffer": bytes(1_400_000)}
    )
    expect(visitor.panel.get_by_role("button", name="Remove")).to_be_visible()
    visitor.start()


def take_a_lesson(teacher, visitor):
    go_to(teacher.page, "Room")
    teacher.page.get_by_role("tab", name="Lessons").click()
    expect(teacher.page.get_by_text("Nobody has begun")).to_be_visible()
    visitor.open("one_node").tab("Lesson")
    for button in ("Begin the lesson", "billing", "Next question"):
        visitor.press(button)
    rows = teacher.page.get_by_role("region", name="One node").locator("tbody tr")
    expect(rows.first.get_by_role("cell")).to_contain_text(["category", "1", "1", "1"])
    expect(rows.last.get_by_role("cell")).to_contain_text(["", "1", "0", "0"])
