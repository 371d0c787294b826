"""`python -m bench.screenshot` takes the pictures of docs/images from the running app."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from bench.app import ROOT, SCREEN, chromium, graphstep, open_graph, press


def main() -> None:
    with TemporaryDirectory() as folder, graphstep(Path(folder)) as app, chromium() as browser:
        for scheme in ("light", "dark"):
            page = browser.new_page(viewport=SCREEN, color_scheme=scheme, device_scale_factor=1.5)
            open_graph(page, app, "guarded_agent")
            page.locator("[data-node=tools]").click()
            press(page, "Start", until="step 1")
            press(page, "Continue", until="interrupted")
            page.get_by_role("button", name="Approve").wait_for()
            page.mouse.move(0, 0)
            page.screenshot(path=ROOT / "docs" / "images" / f"workbench-{scheme}.png")
        page = browser.new_page(viewport=SCREEN, device_scale_factor=1.5)
        open_graph(page, app, "coupon")
        _edit_the_past(page)
        page.screenshot(path=ROOT / "docs" / "images" / "time-travel.png")


def _edit_the_past(page: Page) -> None:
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
    page.mouse.move(0, 0)


if __name__ == "__main__":
    main()
