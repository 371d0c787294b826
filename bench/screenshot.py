"""`python -m bench.screenshot` takes the pictures of docs/images from the running app."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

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


if __name__ == "__main__":
    main()
