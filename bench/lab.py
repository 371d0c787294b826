"""From a layer's switch to the new diagram, against a bare Streamlit button.

Each round changes the stack's title first, so that every toggle makes an agent that no cache holds.
"""

from __future__ import annotations

import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from bench.app import SCREEN, chromium, graphstep, streamlit

_HERE = Path(__file__).parent
_TIME_CLICK = (_HERE / "time_click.js").read_text(encoding="utf-8")
_TIME_TOGGLE = (_HERE / "time_toggle.js").read_text(encoding="utf-8")
_PRESETS = ("guarded", "production")
_WARM_UP, _ROUNDS = 4, 20
_TARGET = 6.0


def main() -> None:
    with TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        with streamlit(_HERE / "subjects/bare_button.py", folder) as bare, graphstep(folder) as app:
            button = browser.new_page(viewport=SCREEN)
            button.goto(bare.url)
            button.get_by_text("clicks: 0").wait_for()
            labs = {preset: browser.new_page(viewport=SCREEN) for preset in _PRESETS}
            for preset, page in labs.items():
                page.goto(f"{app.url}/middleware?preset={preset}")
                page.wait_for_selector("[data-node]", timeout=120_000)

            times: dict[str, list[float]] = {name: [] for name in ("bare button", *labs)}
            for number in range(_WARM_UP + _ROUNDS):
                times["bare button"].append(button.evaluate(_TIME_CLICK, "[data-testid=stText]"))
                for preset, page in labs.items():
                    times[preset].append(_toggle(page, number))

    medians = {name: statistics.median(each[_WARM_UP:]) for name, each in times.items()}
    print(f"Toggle to new diagram, median of {_ROUNDS} (target: at most {_TARGET:.0f}× the first)")
    for name, median in medians.items():
        print(f"  {name:<16} {median:6.1f} ms  {median / medians['bare button']:.2f}×")


def _toggle(page: Page, number: int) -> float:
    composer = page.get_by_role("complementary", name="Composer")
    composer.get_by_role("tab", name="Agent").click()
    composer.get_by_label("Title").fill(f"Round {number}")
    composer.get_by_role("tab", name="Stack").click()
    switch = composer.get_by_role("switch", name="PII[email]")
    _settle(page)
    milliseconds = float(switch.evaluate(_TIME_TOGGLE))
    _settle(page)
    return milliseconds


def _settle(page: Page) -> None:
    page.wait_for_selector(".gs-lab:not([data-waiting])")
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.wait_for_timeout(100)  # a repaint must not fall into the next timing
