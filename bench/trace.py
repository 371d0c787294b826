"""Opening the trace of 50 and of 5,000 calls, and a click in it against a bare button."""

from __future__ import annotations

import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from bench.app import SCREEN, chromium, graphstep, streamlit
from bench.clicks import SUBJECTS, TIME_CLICK, time_click
from bench.subjects.calls import graph
from graphstep import Debugger

_OPENING_TARGET, _CLICK_TARGET = 3, 6
_FEW = 50
_PICKED = ".gs-trace [aria-current]"


def main(many: int = 5_000, rounds: int = 15) -> None:
    with TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        with Debugger(graph, folder / "runs.sqlite") as debugger:
            runs = [
                debugger.start({"calls": calls}, {"recursion_limit": 999}).resume().id
                for calls in (_FEW, _FEW, many)
            ]
        with streamlit(SUBJECTS / "bare_button.py", folder) as bare, graphstep(folder) as app:
            button = browser.new_page(viewport=SCREEN)
            button.goto(bare.url)
            page = browser.new_page(viewport=SCREEN)
            page.set_default_timeout(300_000)
            # The first run warms the app up, and the last stays open.
            _, few, most = (_open(page, f"{app.url}/debugger?run={run}", rounds) for run in runs)
            clicks = [
                (time_click(button, "[data-testid=stText]"), _pick(page, number % 2))
                for number in range(rounds)
            ]
    print(f"Opening the trace (target: {many:,} calls within {_OPENING_TARGET}× of {_FEW})")
    for label, small, large in zip(("first time", "again, median"), few, most, strict=True):
        print(f"  {label:<14} {small:6.1f} ms, {large:6.1f} ms  {large / small:.2f}×")
    bare_click, click = (statistics.median(each) for each in zip(*clicks, strict=True))
    print(f"A click on a row, median of {rounds} (target: within {_CLICK_TARGET}× a bare button)")
    print(f"  {click:6.1f} ms against {bare_click:.1f} ms  {click / bare_click:.2f}×")


def _open(page: Page, url: str, rounds: int) -> tuple[float, float]:
    """Milliseconds from a click on the tab to its rows: the first time, and then the median."""
    page.goto(url)
    times = []
    for _ in range(rounds):
        page.get_by_role("tab", name="State").click()
        page.wait_for_selector("[data-state-key]")
        page.wait_for_timeout(200)
        times.append(time_click(page, ".gs-trace", "Trace"))
    return times[0], statistics.median(times[1:])


def _pick(page: Page, row: int) -> float:
    name = page.locator("[data-action=trace_pick]").nth(row + 1).text_content()
    took: float = page.evaluate(TIME_CLICK, {"selectors": _PICKED, "name": name})
    page.wait_for_timeout(100)
    return took
