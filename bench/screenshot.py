"""`python -m bench.screenshot` takes the pictures of docs/images from the running app."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from bench.app import ROOT, SCREEN, Server, chromium, graphstep, open_graph, press
from bench.recording import record

_IMAGES = ROOT / "docs" / "images"


def main() -> None:
    scenes = {"workbench": _approval, "time-travel": _edit, "middleware": _lab, "builder": _draft}
    scenes["lines"] = _line
    with TemporaryDirectory() as folder, graphstep(Path(folder)) as app, chromium() as browser:
        for name, scene in scenes.items():
            page = browser.new_page(viewport=SCREEN, device_scale_factor=1.5)
            with closing(page):
                page.emulate_media(color_scheme="dark" if scene is _approval else "light")
                scene(page, app)
                page.mouse.move(0, 0)
                page.wait_for_timeout(1000)
                page.screenshot(path=_IMAGES / f"{name}.png")
        record(browser.new_page(viewport=SCREEN), app, _IMAGES / "recording.gif")


def _approval(page: Page, app: Server) -> None:
    open_graph(page, app, "guarded_agent")
    page.locator("[data-node=tools]").click()
    press(page, "Start", until="step 1")
    press(page, "Continue", until="interrupted")
    page.get_by_role("button", name="Approve").wait_for()


def _edit(page: Page, app: Server) -> None:
    open_graph(page, app, "coupon")
    press(page, "Start", until="step 1")
    press(page, "Step", until="step 2")
    page.get_by_role("button", name="Fork here").click()
    page.get_by_role("button", name="Fork", exact=True).click()
    page.get_by_role("navigation", name="Forks").wait_for()
    press(page, "Continue", until="finished")
    press(page, "Back", until="before send_coupon")
    page.get_by_role("button", name="Edit passed").click()
    page.get_by_role("combobox", name="passed").select_option("false")
    page.get_by_role("button", name="Show the difference").click()
    page.get_by_role("radio", name="Route again").check()


def _lab(page: Page, app: Server) -> None:
    page.goto(f"{app.url}/middleware?preset=production")
    page.get_by_role("button", name="Show it happening").first.click()
    page.get_by_text("swallowed").wait_for()


def _line(page: Page, app: Server) -> None:
    open_graph(page, app, "coupon")
    page.get_by_role("tab", name="Source").click()
    page.get_by_role("button", name="Breakpoint on line").first.click()
    press(page, "Start", until="step 1")
    press(page, "Continue", until="in check_blacklist, line")
    console = page.get_by_role("textbox", name="Python to run in this frame")
    console.fill("state['user_id'] in BLACKLIST")
    console.press("Enter")
    page.get_by_role("button", name="Dismiss").click()


def _draft(page: Page, app: Server) -> None:
    page.goto(f"{app.url}/builder?start=triage")
    page.locator("[data-node=classify]").click()


if __name__ == "__main__":
    main()
