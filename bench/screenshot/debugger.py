"""Pictures of the workbench and its tabs, on graphs of the gallery."""

from __future__ import annotations

from bench.screenshot.studio import Studio

WORKBENCH = ".gs-bench"
INSPECTOR = ".gs-inspector"


def approval(studio: Studio) -> None:
    studio.debug("guarded_agent", 760, dark=True).locator("[data-node=tools]").click()
    studio.press("Start", until="step 1")
    studio.press("Step", until="step 2")
    studio.press("Continue", until="interrupted")
    studio.button("Approve").wait_for()
    studio.shoot()


def _edit_the_check(studio: Studio) -> None:
    page = studio.debug("coupon", 640)
    studio.run_to_the_end()
    studio.press("Back", until="before send_coupon")
    studio.tab("State")
    studio.button("Edit passed").click()
    page.get_by_role("combobox", name="passed").select_option("false")
    studio.button("Show the difference").click()
    page.get_by_role("radio", name="Route again").check()


def edit(studio: Studio) -> None:
    _edit_the_check(studio)
    studio.shoot(WORKBENCH)


def comparison(studio: Studio) -> None:
    _edit_the_check(studio)
    studio.press("Fork with this edit", until="before reject")
    studio.press("Continue", until="finished")
    studio.button("Compare").click()
    studio.sees("part at")
    studio.shoot()


def trace(studio: Studio) -> None:
    studio.debug("research_team", 820)
    studio.run_to_the_end()
    studio.tab("Trace")
    studio.sees("search ×8")
    studio.narrow_the_diagram(0.28)
    studio.shoot(WORKBENCH)


def conversation(studio: Studio) -> None:
    page = studio.debug("weather_agent", 770)
    studio.run_to_the_end()
    page.get_by_placeholder("Send a follow-up").fill("What is the weather in Paris and London?")
    studio.press("Send", until="finished · 7 steps")
    studio.tab("Messages")
    studio.shoot(INSPECTOR)


def line(studio: Studio) -> None:
    page = studio.debug("coupon", 680)
    studio.tab("Source")
    page.get_by_role("button", name="Breakpoint on line").first.click()
    studio.press("Start", until="step 1")
    studio.press("Continue", until="in check_blacklist, line")
    console = page.get_by_role("textbox", name="Python to run in this frame")
    console.fill('state["user_id"] in BLACKLIST')
    console.press("Enter")
    studio.button("Dismiss").click()
    studio.shoot(WORKBENCH)


def playground(studio: Studio) -> None:
    page = studio.debug("coupon_agent", 900)
    studio.press("Start", until="step 1")
    studio.press("Step", until="step 2")
    studio.tab("Model call")
    studio.button("Open in the playground").click()
    page.get_by_role("textbox", name="System prompt").fill("You hand out coupons.")
    page.get_by_label("How many times").select_option("5")
    studio.button("Send request").click()
    studio.sees("5 of 5 times")
    studio.narrow_the_diagram(0.28)
    studio.shoot(INSPECTOR)


def layers(studio: Studio) -> None:
    page = studio.debug("custom_middleware", 768)
    studio.tab("Breakpoints")
    page.get_by_label("when a layer").select_option("any layer")
    page.get_by_label("What the layer does").select_option("changes the prompt")
    studio.button("Add a layer breakpoint").click()
    studio.press("Start", until="step 1")
    studio.press("Continue", until="paused at prompt")
    studio.press("Into", until="tools_by_role")
    studio.shoot(WORKBENCH)


def checks(studio: Studio) -> None:
    studio.debug("production_stack", 670)
    studio.tab("Checks")
    studio.sees("never retries")
    studio.narrow_the_diagram(0.25)
    studio.shoot(INSPECTOR)


def proof(studio: Studio) -> None:
    page = studio.debug("coupon_audited", 640)
    studio.tab("Proof")
    page.get_by_label("pass through").select_option("check_blacklist")
    studio.button("Prove").click()
    studio.sees("Does not hold")
    studio.shoot(WORKBENCH)


def lesson(studio: Studio) -> None:
    studio.debug("one_node", 600)
    studio.tab("Lesson")
    studio.press("Begin the lesson", until="step 1")
    studio.button("billing").click()
    studio.sees("Right.")
    studio.shoot(WORKBENCH)
